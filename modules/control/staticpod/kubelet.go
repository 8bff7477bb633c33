package staticpod

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Adopted waits until a kubelet that has just started runs the control plane. A new release
// of it may hash the manifests differently, as 1.34 does, and then restarts every static pod.
// Until then the old ones answer, so only the kubelet can tell.
func (sp Pods) Adopted() action.Wait {
	return action.Wait{For: "the new kubelet to run the control plane", Explain: Explain, Until: func(ctx context.Context, h *runtime.Host) error {
		c := sp.api.On(h)
		node, err := nodes.Read(ctx, c, h.Name)
		if err != nil {
			return err
		}
		pods, err := c.KubeletPods(ctx, netip.AddrPortFrom(h.InternalAddress, node.Status.DaemonEndpoints.KubeletEndpoint.Port))
		if err != nil {
			return err
		}
		if err := allRun(pods, h.Name, sp.Names()); err != nil {
			return err
		}
		return sp.Serving(ctx, h)
	}}
}

// AwaitNewKubelet is [Pods.Adopted] for a run that continues an upgrade, which may have ended just as it started one.
func (sp Pods) AwaitNewKubelet() task.RemoteTask {
	isMidway := func(h *runtime.Host) bool {
		found := sp.want.Found.Host(h.Name)
		return found.Upgrading != "" && found.Upgrading != found.Versions.Kubernetes && !slices.Contains(found.Stopped, "kubelet")
	}
	return task.RemoteTask{
		Name: "new-kubelet", Desc: "Wait for the control plane", Hosts: cluster.Masters.Where(isMidway),
		Prepare: func(ctx context.Context, h *runtime.Host) (bool, error) {
			out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"kubelet", "--version"}})
			return slices.Contains(strings.Fields(string(out.Stdout)), sp.want.Found.Host(h.Name).Upgrading), err
		},
		Action: sp.Watcher().Around(sp.Adopted()),
	}
}

func allRun(pods []kube.KubeletPod, node string, names []string) error {
	for _, name := range names {
		runs := func(p kube.KubeletPod) bool { return p.Metadata.Name == name+"-"+node && p.Status.Phase == "Running" }
		if !slices.ContainsFunc(pods, runs) {
			return fmt.Errorf("%s has not started", name)
		}
	}
	return nil
}
