package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Check refuses a host that the cluster knows at another address, or in another role.
func Check(want plan.Cluster) pipeline.Module {
	return pipeline.Module{
		Name:     "names",
		Required: true,
		Tasks: []task.Task{
			task.RemoteTask{Name: "check", Desc: "Check the nodes' names and roles", Hosts: cluster.Nodes, Action: action.Look(func(_ context.Context, h *runtime.Host) error {
				return cmp.Or(keepsName(want, h.Host), fits(h.Host, want.Live.Node(h.Name), want.WasMember(h)))
			})},
		},
	}
}

// keepsName refuses a member that the cluster knows by another name, which would else join a second time.
func keepsName(want plan.Cluster, h config.Host) error {
	if want.Live == nil || !want.Found.IsMember(h.Name) || want.Live.Node(h.Name) != nil {
		return nil
	}
	for _, node := range want.Live.Nodes {
		if slices.Contains(node.InternalIPs(), h.InternalAddress) {
			return refusal.Input("Put that name back in the file. To rename it, run kk delete node, and then kk add nodes.",
				"hosts[].name cannot change on a live cluster: %s is the node %s", h.Name, node.Metadata.Name)
		}
	}
	return nil
}

func fits(h config.Host, node *kube.Node, member bool) error {
	const readd = "Put its old role back in the file and run kk delete node; then change the role and run kk add nodes."
	switch {
	case node == nil:
	case len(node.InternalIPs()) > 0 && !slices.Contains(node.InternalIPs(), h.InternalAddress):
		return refusal.New("Give the host another name or its old address, or remove that node first with kk delete node.",
			"the cluster has a node %s at %s, and the file puts it at %s", h.Name, node.InternalIPs()[0], h.InternalAddress)
	case node.IsControlPlane() && !h.Has(config.RoleControlPlane):
		return refusal.Input(readd, "%s cannot lose the role control-plane in place", h.Name)
	case !node.IsControlPlane() && h.Has(config.RoleControlPlane) && member:
		return refusal.Input(readd, "%s cannot gain the role control-plane in place", h.Name)
	}
	return nil
}

// Reachable fails on a host that is to be added and does not answer. Nodes that
// the cluster has may be down.
func Reachable(want plan.Cluster, rt *runtime.Runtime) error {
	var errs []error
	for _, h := range rt.Hosts() {
		// A host that will not let kk in is up, and may be one that was reinstalled.
		if err := h.Err(); err != nil && (!isKnown(want, h.Host) || action.IsPermanent(err)) {
			errs = append(errs, fmt.Errorf("%s: %w", h.Name, err))
		}
	}
	return errors.Join(errs...)
}

// isKnown reports whether the cluster has h in all the roles that it can tell.
func isKnown(want plan.Cluster, h config.Host) bool {
	if want.Live.Node(h.Name) != nil {
		return true
	}
	return !h.Has(config.RoleKubernetes) && (!want.HoldsState(h) || slices.Contains(want.Live.EtcdEndpoints, want.EtcdClientURL(h)))
}
