package cluster

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// The hosts of a cluster.
var (
	Nodes   = task.Role(config.RoleKubernetes)
	Masters = task.Role(config.RoleControlPlane)
	// Workers leaves out those that are control planes too.
	Workers = Nodes.Where(func(h *runtime.Host) bool { return !h.Has(config.RoleControlPlane) })
)

// Group is a set of nodes that is supplied together. Control planes go first, so
// that the workers' transfers overlap with kubeadm init and do not delay it.
type Group struct {
	Hosts task.Selector
	// Suffix ends the names of the group's modules.
	Suffix string
	// InBatches says that the tasks are for a module that takes its hosts a few at a time.
	InBatches bool
}

// The groups.
var (
	MasterGroup = Group{Hosts: Masters}
	NodeGroup   = Group{Hosts: Nodes}
	WorkerGroup = Group{Hosts: Workers, Suffix: "-workers"}
)

// Decide returns a task that only thinks.
func Decide(name, desc string, decide func(ctx context.Context, rt *runtime.Runtime) error) task.LocalTask {
	return task.LocalTask{Name: name, Desc: desc, Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
		return action.Plan{}, decide(ctx, rt)
	}}
}

// Where narrows a group. A nil condition keeps all its hosts.
func (g Group) Where(keep func(*runtime.Host) bool) Group {
	if keep != nil {
		g.Hosts = g.Hosts.Where(keep)
	}
	return g
}

// hostsAtOnce is the engine's default.
const hostsAtOnce = 64

// OnEach runs f for many hosts at once, from within a task. An error names its host.
func OnEach(ctx context.Context, hosts []*runtime.Host, f func(context.Context, *runtime.Host) error) error {
	var g errgroup.Group
	g.SetLimit(hostsAtOnce)
	for _, h := range hosts {
		g.Go(func() error {
			if err := f(ctx, h); err != nil {
				return fmt.Errorf("%s: %w", h.Name, err)
			}
			return nil
		})
	}
	return g.Wait()
}
