package cluster

import (
	"context"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
)

// Expect is the cluster that an operation can work on.
type Expect int

// The expectations.
const (
	// NewOrOurs allows building a cluster where there is none.
	NewOrOurs Expect = iota
	// Ours needs a running cluster that kk built.
	Ours
	// AnyKubeadm needs a running kubeadm cluster, whoever built it.
	AnyKubeadm
)

// Survey fills the State, and refuses hosts and changes that the operation must
// not touch. No flag leaves it out.
func Survey(s *State, expect Expect) pipeline.Module {
	return pipeline.Module{
		Name:     "survey",
		Required: true,
		Tasks: []task.Task{
			LookAtHosts(s),
			Decide("standing", "See whose the hosts are", func(_ context.Context, rt *runtime.Runtime) error {
				return s.judge(rt, expect)
			}),
			// A cluster whose hosts have just booted needs a moment.
			task.LocalTask{Name: "cluster", Desc: "Read the live cluster", Attempts: 12, Delay: 2 * time.Second, Plan: s.readLive},
			Decide("versions", "Choose the versions", func(ctx context.Context, rt *runtime.Runtime) error {
				return s.settle(ctx, rt, expect)
			}),
		},
	}
}

// Decide returns a task that only thinks. Unlike a host's failure, its own
// stops the run even with --ignore-err.
func Decide(name, desc string, decide func(ctx context.Context, rt *runtime.Runtime) error) task.Task {
	return task.LocalTask{Name: name, Desc: desc, Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
		return action.Plan{}, decide(ctx, rt)
	}}
}
