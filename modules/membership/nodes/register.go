package nodes

import (
	"slices"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Registration is what kubeadm is told about a node.
type Registration struct {
	Name, Socket string
	Taints       []kube.Taint
}

// Register returns the registration of h. Taints go in here too, so that no pod
// lands on a node before it has them.
func Register(c *config.Cluster, h config.Host) Registration {
	return Registration{Name: h.Name, Socket: c.Kubernetes.ContainerRuntimeEndpoint, Taints: taints(h)}
}

// taints is never nil: to kubeadm that would mean its defaults.
func taints(h config.Host) []kube.Taint {
	all := []kube.Taint{}
	if h.Has(config.RoleControlPlane) && !h.Has(config.RoleWorker) {
		all = append(all, kube.Taint{Key: kube.ControlPlaneRole, Effect: "NoSchedule"})
	}
	for _, t := range h.Taints {
		all = slices.DeleteFunc(all, func(old kube.Taint) bool { return old.Key == t.Key && old.Effect == t.Effect })
		all = append(all, kube.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return all
}
