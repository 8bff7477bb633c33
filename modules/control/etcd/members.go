package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Member is a member of etcd.
type Member struct {
	ID uint64
	// Name is empty until the member has started once.
	Name                 string
	PeerURLs, ClientURLs []string
	IsLearner            bool
	// Problem is empty for a member that votes and answers. Only [Store.Read] sets it.
	Problem string `json:"-"`
}

func (m Member) String() string {
	if m.Name == "" {
		return strings.Join(m.PeerURLs, ",")
	}
	return m.Name
}

func (m Member) hexID() string { return strconv.FormatUint(m.ID, 16) }

// Members are all the members of one etcd.
type Members []Member

// Of returns h's member, or nil. A host without an address is matched by name.
func (ms Members) Of(spec cluster.Spec, h config.Host) *Member {
	i := slices.IndexFunc(ms, func(m Member) bool {
		return m.Name == spec.EtcdKind().Name(h) || slices.Contains(m.PeerURLs, spec.EtcdPeerURL(h))
	})
	if i < 0 {
		return nil
	}
	return &ms[i]
}

// Read returns the members with their health, and the host that told. It fails
// when etcd has no quorum.
func (e Store) Read(ctx context.Context, rt *runtime.Runtime) (Members, *runtime.Host, error) {
	members, via, err := e.list(ctx, rt)
	if err != nil {
		return nil, nil, err
	}
	if err := e.admin.Probe(ctx, via, members); err != nil {
		return nil, nil, err
	}
	return members, via, nil
}

// Managed is [Store.Read] for the members that are kk's to change. An etcd of the user's has none.
func (e Store) Managed(ctx context.Context, rt *runtime.Runtime) (Members, error) {
	if !e.want.ManagesEtcd() {
		return nil, nil
	}
	members, _, err := e.Read(ctx, rt)
	return members, err
}

// list asks each host that should know, until one answers.
func (e Store) list(ctx context.Context, rt *runtime.Runtime) (Members, *runtime.Host, error) {
	var errs []error
	hosts := slices.DeleteFunc(rt.Role(e.want.EtcdKind().Role()), func(h *runtime.Host) bool { return !e.reaches(h) })
	// A member cannot confirm its own removal.
	if slices.ContainsFunc(hosts, func(h *runtime.Host) bool { return !e.want.Leaves(h.Name) }) {
		hosts = slices.DeleteFunc(hosts, func(h *runtime.Host) bool { return e.want.Leaves(h.Name) })
	}
	if len(hosts) == 0 {
		return nil, nil, fmt.Errorf("%w: no host that answers has etcd", action.ErrNotYet)
	}
	type answer struct {
		members Members
		via     *runtime.Host
		err     error
	}
	answers, asked := make(chan answer, len(hosts)), 0
	for len(errs) < len(hosts) {
		var impatient <-chan time.Time
		if asked < len(hosts) {
			go func(h *runtime.Host) {
				members, err := e.admin.Members(ctx, h)
				answers <- answer{members, h, err}
			}(hosts[asked])
			asked, impatient = asked+1, time.After(deadline.Of(ctx, headStart))
		}
		select {
		case <-impatient:
		case a := <-answers:
			if a.err == nil {
				return a.members, a.via, nil
			}
			errs = append(errs, a.err)
		}
	}
	return nil, nil, fmt.Errorf("etcd does not answer, or has no quorum: %w", errors.Join(errs...))
}

// headStart is how long a host has to answer before the next is asked too. etcdctl waits long for a member that is down.
const headStart = time.Second

// reaches reports whether etcdctl on h can be expected to reach etcd.
func (e Store) reaches(h *runtime.Host) bool {
	if e.want.EtcdKind().AsService() {
		return e.now.Host(h).Etcd.Data
	}
	return e.now.IsMember(h)
}

// healthTimeout leaves a member time to replay a long log.
const healthTimeout = 3 * time.Minute

// Healthy waits until a host's member, or the external etcd, answers with a quorum behind it.
func (e Store) Healthy() action.Action { return e.watched(e.healthWait()) }

// watched ends a wait on a member's host as soon as that member keeps exiting.
func (e Store) watched(wait action.Wait) action.Action {
	member := process.Process{Name: "etcd", IsUnit: e.want.EtcdKind().AsService()}
	return process.Watcher{Spec: e.want.Spec, Processes: []process.Process{member}}.Around(wait)
}

func (e Store) healthWait() action.Wait {
	return action.Wait{
		For: "etcd to be healthy", Timeout: healthTimeout,
		Until: e.Answers, Explain: e.Explain,
	}
}

// Answers asks once what [Store.Healthy] waits for.
func (e Store) Answers(ctx context.Context, h *runtime.Host) error {
	_, err := e.admin.Has(ctx, h, "health")
	return err
}

// Statuses is that of the [Admin].
func (e Store) Statuses(ctx context.Context, via *runtime.Host, all bool) ([]Status, error) {
	return e.admin.Statuses(ctx, via, all)
}

// Describe is [Store.Read] with each member's status. A member that is left out of those has its problem.
func (e Store) Describe(ctx context.Context, rt *runtime.Runtime) (members Members, statuses []Status, err error) {
	members, via, err := e.list(ctx, rt)
	if err != nil {
		return nil, nil, err
	}
	var asking sync.WaitGroup
	asking.Go(func() { statuses, _ = e.admin.Statuses(ctx, via, true) })
	err = e.admin.Probe(ctx, via, members)
	if asking.Wait(); err != nil {
		return nil, nil, err
	}
	return members, statuses, nil
}
