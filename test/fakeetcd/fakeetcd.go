// Package fakeetcd stands in for etcd's members, in tests of what adds and removes them.
package fakeetcd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/runtime"
)

// Admin implements [etcd.Admin]. It answers only while most voting members are healthy.
type Admin struct {
	members etcd.Members
	// Calls lists what it was asked to change or save.
	Calls []string
	// LosesAnswers makes each change take effect, and then fail.
	LosesAnswers bool
}

// New takes a letter for each host of the file: its member is (h)ealthy, (d)own, a (l)earner that
// has never started, or (-) absent.
func New(spec cluster.Spec, states string) *Admin {
	a := &Admin{}
	for i, state := range states {
		h := spec.Hosts[i]
		m := etcd.Member{ID: uint64(i + 1), Name: spec.EtcdKind().Name(h), PeerURLs: []string{spec.EtcdPeerURL(h)}}
		switch state {
		case '-':
			continue
		case 'd':
			m.Problem = "no answer"
		case 'l':
			m.Name, m.IsLearner, m.Problem = "", true, "it is still a learner"
		}
		a.members = append(a.members, m)
	}
	return a
}

// Members implements [etcd.Admin].
func (a *Admin) Members(context.Context, *runtime.Host) (etcd.Members, error) {
	margin := 0
	for _, m := range a.members {
		switch {
		case m.IsLearner:
		case m.Problem == "":
			margin++
		default:
			margin--
		}
	}
	if margin <= 0 {
		return nil, errors.New("no leader")
	}
	return slices.Clone(a.members), nil
}

// Probe implements [etcd.Admin]. The members have their problems from the start.
func (*Admin) Probe(context.Context, *runtime.Host, etcd.Members) error { return nil }

// Statuses implements [etcd.Admin].
func (*Admin) Statuses(context.Context, *runtime.Host, bool) ([]etcd.Status, error) {
	return nil, errors.ErrUnsupported
}

// Has implements [etcd.Admin]. There are no keys.
func (a *Admin) Has(ctx context.Context, via *runtime.Host, _ string) (bool, error) {
	_, err := a.Members(ctx, via)
	return false, err
}

// Save implements [etcd.Admin].
func (a *Admin) Save(_ context.Context, via *runtime.Host, _ string) error {
	a.Calls = append(a.Calls, "save on "+via.Name)
	return nil
}

// AddLearner implements [etcd.Admin].
func (*Admin) AddLearner(context.Context, *runtime.Host, string, string) error {
	return errors.ErrUnsupported
}

// Promote implements [etcd.Admin].
func (*Admin) Promote(context.Context, *runtime.Host, etcd.Member) error {
	return errors.ErrUnsupported
}

// Remove implements [etcd.Admin].
func (a *Admin) Remove(_ context.Context, via *runtime.Host, gone etcd.Member) error {
	a.Calls = append(a.Calls, fmt.Sprintf("remove node%d on %s", gone.ID, via.Name))
	a.members = slices.DeleteFunc(a.members, func(m etcd.Member) bool { return m.ID == gone.ID })
	if a.LosesAnswers {
		return errors.New("connection lost")
	}
	return nil
}
