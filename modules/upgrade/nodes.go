package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Nodes upgrades the runtime and the kubelet of a group, a batch at a time.
func (u *Hop) Nodes(g cluster.Group) pipeline.Module {
	batch := u.Batch
	if g.Suffix == cluster.MasterGroup.Suffix {
		batch = 1
	}
	g = g.Where(u.want.IsBehind)
	g.InBatches = true
	return pipeline.Module{Name: "nodes" + g.Suffix, Batch: batch, Tasks: slices.Concat(
		[]task.Task{task.RemoteTask{
			Name: "drain", Desc: "Move the pods away", Hosts: g.Hosts, Prepare: u.drains, Action: u.Drain,
			Rollback: nodes.Uncordon(u.API), Attempts: 3, Timeout: u.Drain.Limit(),
		}, task.RemoteTask{
			Name: "kubeadm", Desc: "Upgrade the node's own files", Hosts: g.Hosts.Where(u.want.GetsKubernetes), Attempts: 2,
			Action: u.Planes.UpgradeKubelet(),
		}, task.RemoteTask{
			Name: "inherited", Desc: "Carry over what the earlier tool has set", Hosts: g.Hosts.Where(u.want.Converts), Action: action.Func(u.carryOver),
		}},
		u.Runtime.Tasks(g, "containerd-"),
		u.Docker.Tasks(g.Hosts),
		u.Kubelets.Tasks(u.Stock, g, "kubelet-"),
		[]task.Task{
			task.RemoteTask{Name: "settings", Desc: "Apply the kubelet's settings", Hosts: g.Hosts, Action: u.Planes.Kubelet(), Attempts: 2},
			u.Endpoint.Convert(g.Hosts),
			task.RemoteTask{Name: "ready", Desc: "Wait for the node", Hosts: g.Hosts, Action: action.Func(u.awaitNode)},
			task.RemoteTask{Name: "copies", Desc: "Remove the copies of the old files", Hosts: g.Hosts, Action: roll.Forgetting(slices.Concat(kubelet.Files, kubelet.Programs, containerd.Files, containerd.Programs))},
			task.RemoteTask{
				Name: "control-plane", Desc: "Wait for the control plane", Action: u.Pods.Adopted(),
				Hosts: g.Hosts.Where(func(h *runtime.Host) bool { return h.Has(config.RoleControlPlane) }),
			},
			task.RemoteTask{Name: "superseded", Desc: "Remove the earlier tool's containerd", Hosts: g.Hosts.Where(u.replacesRuntime), Action: action.Func(removeOldRuntime)},
			task.RemoteTask{Name: "uncordon", Desc: "Let pods back", Hosts: g.Hosts, Action: nodes.Uncordon(u.API), Attempts: 5},
			task.RemoteTask{
				Name: "record", Desc: "Record the node's versions", Hosts: g.Hosts,
				Action:  u.Now.Amend("the node is upgraded", func(r *survey.Record) { r.Versions, r.Inherited, r.InheritedRuntime = u.want.Versions, false, false }),
				Observe: func(h *runtime.Host, o task.Outcome) { u.walked.Set(h, o.Err == nil) },
			},
			task.RemoteTask{Name: "displaced", Desc: "Wait for the pods that moved", Hosts: g.Hosts, Prepare: u.drains, Action: u.Drain.AwaitDisplaced(), Timeout: u.Drain.Limit()},
		},
	)}
}

func (u *Hop) drains(_ context.Context, h *runtime.Host) (bool, error) { return u.want.Drains(h), nil }

func (u *Hop) awaitNode(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	masters, err := u.API.FirstMaster(ctx, h.Runtime())
	if err != nil {
		return action.Plan{}, err
	}
	return kube.Wait{
		API: u.API, For: "the node to be Ready", On: []kube.Ref{kube.Nodes.Named(h.Name)},
		Until: func(ctx context.Context, c kube.Client) error {
			node, err := nodes.Read(ctx, c, h.Name)
			switch {
			case err != nil:
				return err
			case cluster.Newer(u.want.Versions.Kubernetes, node.Status.NodeInfo.KubeletVersion):
				return fmt.Errorf("%s still reports %s", h.Name, node.Status.NodeInfo.KubeletVersion)
			}
			return node.Ready()
		},
		Explain: func(ctx context.Context, _ *runtime.Host) string { return kubelet.Journal(ctx, h) },
	}.Plan(ctx, masters[0])
}
