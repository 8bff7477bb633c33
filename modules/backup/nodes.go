package backup

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/runtime"
)

// Nodes makes the restored Node objects tell the truth. They keep their labels,
// their pod ranges and their pods.
func (r *Restore) Nodes() pipeline.Module {
	return pipeline.Module{Name: "restored-nodes", Tasks: []task.Task{
		task.RemoteTask{Name: "forget", Desc: "Forget what the nodes last reported", Hosts: r.api.FirstMaster, Attempts: 5,
			Action: action.Func(func(_ context.Context, master *runtime.Host) (action.Plan, error) {
				return action.Change("mark the other nodes as unheard of\n", func(ctx context.Context) error { return r.forget(ctx, master) }), nil
			})},
		// Their caches are of the replaced data.
		task.RemoteTask{Name: "kubelets", Desc: "Restart the kubelets that stayed", Hosts: cluster.Workers.Where(r.stays), Action: action.Service{Name: "kubelet", State: action.Restarted}},
	}}
}

func (r *Restore) forget(ctx context.Context, master *runtime.Host) error {
	api := r.api
	restored, err := api.On(master).Nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range restored {
		name := node.Metadata.Name
		h := master.Runtime().Host(name)
		if h == nil {
			report.Warnf(ctx, "the backup has a node %s that the file lacks; list it, or remove it with kk delete node", name)
		}
		if h == master {
			continue
		}
		if err := nodes.Forget(ctx, api, master, name); err != nil {
			return err
		}
		// kubeadm looks for etcd and the API servers in these.
		if node.IsControlPlane() {
			mirrors := kube.Pods.In(kube.SystemNamespace).Labelled("tier=control-plane").OnNode(name)
			if err := api.On(master).Send(ctx, kube.Request{Verb: kube.VerbDelete, Ref: mirrors, AtOnce: true}); err != nil {
				return err
			}
		}
	}
	return nil
}
