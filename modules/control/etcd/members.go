package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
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
	// Problem is empty for a member that votes and answers. Only [Read] sets it.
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
func (ms Members) Of(s *cluster.State, h config.Host) *Member {
	i := slices.IndexFunc(ms, func(m Member) bool { return m.Name == Name(s, h) || slices.Contains(m.PeerURLs, PeerURL(s, h)) })
	if i < 0 {
		return nil
	}
	return &ms[i]
}

// Read returns the members with their health, and the host that told. It fails
// when etcd has no quorum.
func Read(ctx context.Context, s *cluster.State, rt *runtime.Runtime) (Members, *runtime.Host, error) {
	members, via, err := list(ctx, s, rt)
	if err != nil {
		return nil, nil, err
	}
	access := forCtl(s, via.Host)
	access.Endpoints = nil
	for _, m := range members {
		if !m.IsLearner && len(m.ClientURLs) > 0 {
			access.Endpoints = append(access.Endpoints, m.ClientURLs[0])
		}
	}
	// It exits 1 if any member is unhealthy, and still reports on all.
	out, err := run(ctx, via, command(s, access, []string{"endpoint", "health", "--write-out=json"}))
	if parseErr := members.setHealth(out); parseErr != nil {
		return nil, nil, errors.Join(err, parseErr)
	}
	return members, via, nil
}

func (ms Members) setHealth(report []byte) error {
	var endpoints []struct {
		Endpoint, Error string
		Health          bool
	}
	if err := json.Unmarshal(report, &endpoints); err != nil {
		return fmt.Errorf("reading etcdctl's report of health: %w", err)
	}
	for i, m := range ms {
		problem := "it has never started"
		if m.IsLearner {
			problem = "it is still a learner"
		}
		for _, e := range endpoints {
			switch {
			case !slices.Contains(m.ClientURLs, e.Endpoint):
			case e.Health:
				problem = ""
			default:
				problem = e.Endpoint + ": " + strings.ReplaceAll(e.Error, "context deadline exceeded", "no answer")
			}
		}
		ms[i].Problem = problem
	}
	return nil
}

// list asks each host that should know, until one answers.
func list(ctx context.Context, s *cluster.State, rt *runtime.Runtime) (Members, *runtime.Host, error) {
	var errs []error
	hosts := slices.DeleteFunc(rt.Role(role(s)), func(h *runtime.Host) bool { return !reaches(s, h) })
	// A member cannot confirm its own removal.
	if slices.ContainsFunc(hosts, func(h *runtime.Host) bool { return !s.Leaves(h.Name) }) {
		hosts = slices.DeleteFunc(hosts, func(h *runtime.Host) bool { return s.Leaves(h.Name) })
	}
	for _, h := range hosts {
		out, err := Ctl(ctx, s, h, "member", "list", "--write-out=json")
		var answer struct{ Members Members }
		if err == nil {
			err = json.Unmarshal(out, &answer)
		}
		if err == nil {
			return answer.Members, h, nil
		}
		errs = append(errs, err)
	}
	if errs == nil {
		return nil, nil, fmt.Errorf("%w: no host that answers has etcd", action.ErrNotYet)
	}
	return nil, nil, fmt.Errorf("etcd does not answer, or has no quorum: %w", errors.Join(errs...))
}

// reaches reports whether etcdctl on h can be expected to reach etcd.
func reaches(s *cluster.State, h *runtime.Host) bool {
	if s.Etcd.Type == config.EtcdKubeKey {
		return s.Host(h).Etcd.Data
	}
	return s.IsMember(h)
}

// healthTimeout leaves a member time to replay a long log.
const healthTimeout = 3 * time.Minute

// Healthy waits until a host's member, or the external etcd, answers with a quorum behind it.
func Healthy(s *cluster.State) action.Wait {
	return action.Wait{
		For: "etcd to be healthy", Timeout: healthTimeout,
		Until: func(ctx context.Context, h *runtime.Host) error {
			// A read that needs the quorum. Unlike a check of health, it says why it fails.
			_, err := Ctl(ctx, s, h, "get", "health")
			return err
		},
		Explain: func(ctx context.Context, h *runtime.Host) string { return Explain(ctx, s, h) },
	}
}
