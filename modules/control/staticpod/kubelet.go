package staticpod

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/runtime"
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

func allRun(pods []kube.KubeletPod, node string, names []string) error {
	for _, name := range names {
		runs := func(p kube.KubeletPod) bool { return p.Metadata.Name == name+"-"+node && p.Status.Phase == "Running" }
		if !slices.ContainsFunc(pods, runs) {
			return fmt.Errorf("%s has not started", name)
		}
	}
	return nil
}
