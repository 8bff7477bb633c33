// Package leave takes hosts out of a cluster, alive or dead.
package leave

import (
	"context"
	"fmt"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
)

// Departure is the removal of the hosts that a plan has leaving.
type Departure struct {
	// Evict moves a node's pods away.
	nodes.Evict
	want  plan.Cluster
	store etcd.Store
}

// New returns the modules of a removal.
func New(want plan.Cluster, api kube.API, store etcd.Store, drain nodes.Evict) *Departure {
	drain.API = api
	return &Departure{Evict: drain, want: want, store: store}
}

// Hosts selects those that leave, and that the file lists.
func (d *Departure) Hosts(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	return task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool { return d.want.Leaves(h.Name) })(ctx, rt)
}

// Drain moves the pods off the nodes that can still end them.
func (d *Departure) Drain() pipeline.Module {
	alive := task.Selector(d.Hosts).Where(func(h *runtime.Host) bool {
		node := d.want.Live.Node(h.Name)
		return d.want.WasMember(h) && node != nil && node.Ready() == nil
	})
	return pipeline.Module{Name: "drain", Tasks: []task.Task{
		task.RemoteTask{Name: "evict", Desc: "Move the pods away", Hosts: alive, Action: d.Evict, Rollback: nodes.Uncordon(d.API), Attempts: 3, Timeout: d.Limit()},
	}}
}

// Etcd takes the hosts' members out, one at a time.
func (d *Departure) Etcd() pipeline.Module {
	m := pipeline.Module{Name: "etcd"}
	for i := range d.want.Leaving {
		m.Tasks = append(m.Tasks, task.LocalTask{Name: fmt.Sprint("remove-", i+1), Desc: "Remove a member of etcd", Attempts: 3,
			Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
				return d.store.PlanRemoval(ctx, rt, d.want.Leaving[i])
			}})
	}
	return m
}

// Forget deletes the Node objects. It follows the reset, or a kubelet would register again.
func (d *Departure) Forget() pipeline.Module {
	var objects []kube.Ref
	for _, h := range d.want.Leaving {
		objects = append(objects, kube.Nodes.Named(h.Name))
	}
	return pipeline.Module{Name: "node", Tasks: []task.Task{
		task.RemoteTask{Name: "delete", Desc: "Delete the nodes", Hosts: d.API.FirstMaster, Action: kube.Delete{API: d.API, Objects: objects}, Attempts: 5},
		cluster.Decide("advise", "Say what is left to do", func(ctx context.Context, rt *runtime.Runtime) error {
			for _, h := range d.want.Leaving {
				if listed := rt.Host(h.Name); listed == nil || !d.want.Answers(listed) {
					report.Warnf(ctx, "%s was not wiped. Before it runs on this network again, reinstall it; or list it, and run kk delete node again.", h.Name)
				} else {
					report.Infof(ctx, "Take %s out of the file, or the next kk create cluster adds it again.", h.Name)
				}
			}
			return nil
		}),
	}}
}
