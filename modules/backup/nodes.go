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
		task.RemoteTask{Name: "forget", Desc: "Forget what the nodes last reported", Hosts: r.s.FirstMaster, Attempts: 5,
			Action: action.Func(func(_ context.Context, master *runtime.Host) (action.Plan, error) {
				return action.Change("mark the other nodes as unheard of\n", func(ctx context.Context) error { return r.forget(ctx, master) }), nil
			})},
		// Their caches are of the replaced data.
		task.RemoteTask{Name: "kubelets", Desc: "Restart the kubelets that stayed", Hosts: cluster.Workers.Where(r.stays), Action: action.Service{Name: "kubelet", State: action.Restarted}},
	}}
}

func (r *Restore) forget(ctx context.Context, master *runtime.Host) error {
	api := r.s.API
	restored, err := kube.List[kube.Node](ctx, api, master, "nodes")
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
			if _, err := api.Kubectl(ctx, master, nil, "delete", "pods", "--namespace=kube-system", "--force", "--wait=false",
				"--selector=tier=control-plane", "--field-selector=spec.nodeName="+name); err != nil {
				return err
			}
		}
	}
	return nil
}
