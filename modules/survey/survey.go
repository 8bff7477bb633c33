// Package survey finds out what is on the hosts and in the live cluster. It changes nothing.
package survey

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"sync"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

// Found is what a survey found. It never changes.
type Found struct {
	// Live is nil when there is no cluster, or its API was not asked.
	Live *Live

	cluster string
	hosts   map[string]Host
}

// NewFound returns the finding of these hosts, by name, for a cluster of that name.
func NewFound(cluster string, hosts map[string]Host, live *Live) Found {
	return Found{Live: live, cluster: cluster, hosts: maps.Clone(hosts)}
}

// Host returns what was on the host of that name. It is zero for one that did not answer.
func (f Found) Host(name string) Host { return f.hosts[name] }

// Amended returns f with a change to one host.
func (f Found) Amended(name string, change func(*Host)) Found {
	host := f.hosts[name]
	change(&host)
	f.hosts = maps.Clone(f.hosts)
	f.hosts[name] = host
	return f
}

// Standing classifies a host.
func (f Found) Standing(name string) Standing { return f.hosts[name].Standing(f.cluster) }

// IsMember reports whether the host answered, and was part of the cluster.
func (f Found) IsMember(name string) bool { return f.Standing(name) == Member }

// Survey gathers a [Found].
type Survey struct {
	spec cluster.Spec

	mu    sync.Mutex
	hosts map[string]Host
	live  *Live
}

// New returns a survey that has found nothing yet.
func New(spec cluster.Spec) *Survey { return &Survey{spec: spec, hosts: map[string]Host{}} }

// Hosts is the first task of every operation on a cluster.
func (s *Survey) Hosts() task.Task {
	return task.RemoteTask{Name: "hosts", Desc: "Look at the hosts", Action: action.Look(s.readHost)}
}

func (s *Survey) readHost(ctx context.Context, h *runtime.Host) error {
	host, err := ReadHost(ctx, s.spec, h)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts[h.Name] = host
	return err
}

// Again looks at the hosts that answered once more, for a file that an origin has filled in.
func (s *Survey) Again(ctx context.Context, rt *runtime.Runtime, spec cluster.Spec) error {
	s.spec = spec
	found := s.Found()
	return cluster.OnEach(ctx, rt.Hosts(), func(ctx context.Context, h *runtime.Host) error {
		if !found.Host(h.Name).Seen {
			return nil
		}
		return s.readHost(ctx, h)
	})
}

// Assume takes a host to have a record that it lacks.
func (s *Survey) Assume(name string, r Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	host := s.hosts[name]
	host.Record, host.Unrecorded = r, true
	s.hosts[name] = host
}

// ReadCluster asks the API.
func (s *Survey) ReadCluster(ctx context.Context, rt *runtime.Runtime, api kube.API) error {
	return api.OnFirstMaster(ctx, rt, func(master *runtime.Host) error {
		live, err := readLive(ctx, api, master)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.live = live
		return err
	})
}

// GlanceAtCluster is [Survey.ReadCluster] for a run that can mend an API, and so does not wait for one that ails.
func (s *Survey) GlanceAtCluster(ctx context.Context, rt *runtime.Runtime, api kube.API) error {
	unready := api.OnFirstMaster(ctx, rt, func(master *runtime.Host) error { return api.On(master).Ready(ctx, netip.AddrPort{}) })
	switch {
	case kube.IsEnding(unready):
		return SilenceError{errors.New("the API server is shutting down")}
	case unready != nil:
		// Without etcd it takes requests, and never answers them.
		ctx = deadline.Hurry(ctx, 0.1)
	}
	return s.ReadCluster(ctx, rt, api)
}

// Found returns what the survey has found so far.
func (s *Survey) Found() Found {
	s.mu.Lock()
	defer s.mu.Unlock()
	return NewFound(s.spec.Name, s.hosts, s.live)
}
