package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/runtime"
)

// Nodes upgrades the runtime and the kubelet of a group, a batch at a time.
func (u *Hop) Nodes(g cluster.Group) pipeline.Module {
	s := u.s
	g.Hosts = g.Hosts.Where(u.behind)
	return pipeline.Module{Name: "nodes" + g.Suffix, Batch: cmp.Or(g.Restarts, u.Batch), Tasks: slices.Concat(
		[]task.Task{task.RemoteTask{
			Name: "drain", Desc: "Move the pods away", Hosts: g.Hosts, Prepare: u.disturbs, Action: u.Drain,
			Rollback: nodes.Uncordon(s.API), Attempts: 3, Timeout: u.Drain.Limit(),
		}, task.RemoteTask{
			Name: "kubeadm", Desc: "Upgrade the node's own files", Hosts: g.Hosts.Where(u.getsKubernetes), Attempts: 2,
			Action: action.For(func(*runtime.Host) action.Action { return kubelet.Upgrade(s.KubernetesRelease()) }),
		}},
		containerd.Tasks(s, g, "containerd-"),
		kubelet.Tasks(s, g, "kubelet-"),
		[]task.Task{
			task.RemoteTask{Name: "settings", Desc: "Apply the kubelet's settings", Hosts: g.Hosts, Action: controlplane.Kubelet(s), Attempts: 2},
			task.RemoteTask{Name: "ready", Desc: "Wait for the node", Hosts: g.Hosts, Action: action.Wait{For: "the node to be Ready", Until: u.ready, Explain: kubelet.Journal}},
			task.RemoteTask{Name: "uncordon", Desc: "Let pods back", Hosts: g.Hosts, Action: nodes.Uncordon(s.API), Attempts: 5},
			task.RemoteTask{
				Name: "record", Desc: "Record the node's versions", Hosts: g.Hosts,
				Action:  s.Amend("the node is upgraded", func(r *cluster.Record) { r.Versions = s.Versions }),
				Observe: func(h *runtime.Host, o task.Outcome) { u.walked.Set(h, o.Err == nil) },
			},
		},
	)}
}

// disturbs reports whether h gets a new kubelet or runtime, and its pods have another node to go to.
func (u *Hop) disturbs(_ context.Context, h *runtime.Host) (bool, error) {
	has, gets := u.s.Host(h).Versions, u.s.Versions
	return len(u.s.Live.Nodes) > 1 && (has.Kubernetes != gets.Kubernetes || has.Containerd != gets.Containerd), nil
}

func (u *Hop) ready(ctx context.Context, h *runtime.Host) error {
	return u.s.API.OnFirstMaster(ctx, h.Runtime(), func(master *runtime.Host) error {
		node, err := kube.Get[kube.Node](ctx, u.s.API, master, "node", h.Name)
		switch {
		case err != nil:
			return err
		case node == nil:
			return fmt.Errorf("the cluster has no node %s", h.Name)
		case cluster.Newer(u.s.Versions.Kubernetes, node.Status.NodeInfo.KubeletVersion):
			return fmt.Errorf("%s still reports %s", h.Name, node.Status.NodeInfo.KubeletVersion)
		}
		return node.Ready()
	})
}
