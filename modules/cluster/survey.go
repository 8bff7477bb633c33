package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Expect is the cluster that an operation can work on.
type Expect int

// The expectations.
const (
	// NewOrOurs allows building a cluster where there is none.
	NewOrOurs Expect = iota
	// Ours needs a running cluster that kk built.
	Ours
	// Upgradable is Ours at any version, also halfway through an upgrade.
	Upgradable
	// AnyKubeadm needs a running kubeadm cluster, whoever built it.
	AnyKubeadm
)

// Survey fills the State, and refuses hosts and changes that the operation must
// not touch. No flag leaves it out. The mend tasks run before the API is asked,
// to undo what an interrupted run may have left in its way.
func Survey(s *State, expect Expect, mend ...task.Task) pipeline.Module {
	return pipeline.Module{
		Name:     "survey",
		Required: true,
		Tasks: slices.Concat([]task.Task{
			LookAtHosts(s),
			Decide("standing", "See whose the hosts are", func(_ context.Context, rt *runtime.Runtime) error {
				return s.judge(rt, expect)
			}),
		}, mend, []task.Task{
			// A cluster whose hosts have just booted needs a moment.
			task.LocalTask{Name: "cluster", Desc: "Read the live cluster", Attempts: 12, Delay: 2 * time.Second, Plan: s.readLive},
			Decide("versions", "Choose the versions", func(ctx context.Context, rt *runtime.Runtime) error {
				return s.settle(ctx, rt, expect)
			}),
		}),
	}
}

// place notes which hosts are new, and how each reaches the API, given a control plane that works.
func (s *State) place(rt *runtime.Runtime, master *runtime.Host) {
	for _, h := range rt.Hosts() {
		isNew := s.Host(h).Phase == ""
		if s.Joins(h) {
			isNew = !s.IsMember(h) || h.Has(config.RoleKubernetes) && s.Live.Node(h.Name) == nil
		}
		s.Note(h, func(host *Host) { host.New = isNew && host.Seen })
		s.SetEndpointAddress(h.Host, s.interimEndpoint(h, master))
	}
}

// Reseed stands in for the survey's decisions when a cluster is started again
// from a backup, which has these versions.
func (s *State) Reseed(rt *runtime.Runtime, saved artifact.Versions) {
	// Hosts that were not wiped need nothing of the supplier.
	offered, _ := s.Supplier.Versions(saved.Kubernetes)
	s.Seed, s.Restores, s.Versions = rt.Role(config.RoleControlPlane)[0], true, keepRunning(saved, offered)
	s.ProxyMode = s.proxyMode(rt)
	s.place(rt, s.Seed)
}

// Decide returns a task that only thinks. Unlike a host's failure, its own
// stops the run even with --ignore-err.
func Decide(name, desc string, decide func(ctx context.Context, rt *runtime.Runtime) error) task.Task {
	return task.LocalTask{Name: name, Desc: desc, Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
		return action.Plan{}, decide(ctx, rt)
	}}
}
