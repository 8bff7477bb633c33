package kube

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// Object is what every Kubernetes object has. The types in this file hold only
// the fields that kk reads.
type Object struct {
	Kind     string
	Metadata struct {
		Name, Namespace     string
		ResourceVersion     string
		Generation          int64
		Labels, Annotations map[string]string
	}
}

func (o Object) String() string {
	if o.Metadata.Namespace == "" {
		return o.Kind + " " + o.Metadata.Name
	}
	return o.Kind + " " + o.Metadata.Namespace + "/" + o.Metadata.Name
}

// ConfigMap is a ConfigMap.
type ConfigMap struct {
	Object
	Data map[string]string
}

// Condition is an entry of an object's status.
type Condition struct {
	Type, Status, Message string
}

// Taint is a node's taint.
type Taint struct {
	Key       string `json:"key"`
	Value     string `json:"value,omitempty"`
	Effect    string `json:"effect"`
	TimeAdded string `json:"timeAdded,omitempty"`
}

// Node is a Node.
type Node struct {
	Object
	Spec struct {
		PodCIDRs      []netip.Prefix
		Taints        []Taint
		Unschedulable bool
	}
	Status struct {
		Addresses       []struct{ Type, Address string }
		Conditions      []Condition
		DaemonEndpoints struct{ KubeletEndpoint struct{ Port uint16 } }
		NodeInfo        struct{ KubeletVersion, ContainerRuntimeVersion, BootID string }
	}
}

// ControlPlaneRole is the label and the taint of a control-plane node.
const ControlPlaneRole = "node-role.kubernetes.io/control-plane"

// IsControlPlane reports whether the node has the control-plane label.
func (n Node) IsControlPlane() bool {
	_, ok := n.Metadata.Labels[ControlPlaneRole]
	return ok
}

// InternalIPs returns the node's cluster addresses, the main one first.
func (n Node) InternalIPs() []netip.Addr {
	var addrs []netip.Addr
	for _, a := range n.Status.Addresses {
		if addr, err := netip.ParseAddr(a.Address); err == nil && a.Type == "InternalIP" {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// Ready returns nil if the node is Ready, and otherwise the reason.
func (n Node) Ready() error {
	i := slices.IndexFunc(n.Status.Conditions, func(c Condition) bool { return c.Type == "Ready" })
	switch {
	case i < 0:
		return fmt.Errorf("%s has not reported yet", n.Metadata.Name)
	case n.Status.Conditions[i].Status != "True":
		return fmt.Errorf("%s is not Ready: %s", n.Metadata.Name, n.Status.Conditions[i].Message)
	}
	return nil
}

// Pressures returns the conditions under which the kubelet evicts pods, if any holds.
func (n Node) Pressures() []Condition {
	return slices.DeleteFunc(slices.Clone(n.Status.Conditions), func(c Condition) bool { return c.Status != "True" || !strings.HasSuffix(c.Type, "Pressure") })
}

// Service is a Service.
type Service struct {
	Object
	Spec struct {
		Type, ClusterIP                   string
		LoadBalancerClass, LoadBalancerIP string
		Ports                             []struct {
			Port     int
			Protocol string
		}
	}
	Status struct {
		LoadBalancer struct {
			Ingress []struct{ IP, Hostname string }
		}
	}
}

// Container is a pod's container.
type Container struct {
	Image         string
	Command, Args []string
	Env           []struct{ Name, Value string }
	EnvFrom       []struct{}
}

// Sets reports whether the container has a variable in its environment.
func (c Container) Sets(name string) bool {
	return slices.ContainsFunc(c.Env, func(v struct{ Name, Value string }) bool { return v.Name == name })
}

// Workload is a Deployment, a DaemonSet or a Pod.
type Workload struct {
	Object
	Spec struct {
		Replicas   int
		Selector   struct{ MatchLabels map[string]string }
		Containers []Container
		Template   struct {
			Object
			Spec struct{ Containers []Container }
		}
	}
	Status struct {
		ObservedGeneration int64
		// Of a Deployment.
		Replicas, UpdatedReplicas, AvailableReplicas int
		// Of a DaemonSet.
		DesiredNumberScheduled, UpdatedNumberScheduled, NumberReady int
	}
}

// Containers returns the containers of the pod or of the pod template.
func (w Workload) Containers() []Container {
	return slices.Concat(w.Spec.Containers, w.Spec.Template.Spec.Containers)
}

// Pods selects those of a Deployment or a DaemonSet.
func (w Workload) Pods() Ref {
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(w.Spec.Selector.MatchLabels)) {
		labels = append(labels, key+"="+w.Spec.Selector.MatchLabels[key])
	}
	return Pods.In(w.Metadata.Namespace).Labelled(strings.Join(labels, ","))
}

// RolledOut returns nil if a Deployment or a DaemonSet has all, and at least
// one, of its pods ready in their newest form. It does not count on the pods of
// that many dead nodes.
func (w Workload) RolledOut(deadNodes int) error {
	s := w.Status
	wanted, updated, ready := w.Spec.Replicas-deadNodes, s.UpdatedReplicas, s.AvailableReplicas
	if w.Kind == "DaemonSet" {
		wanted, updated, ready = s.DesiredNumberScheduled-deadNodes, s.UpdatedNumberScheduled, s.NumberReady
	}
	switch {
	case s.ObservedGeneration < w.Metadata.Generation:
		return fmt.Errorf("%s has not been seen by its controller", w.Object)
	case min(ready, updated) < max(wanted, 1) || s.Replicas-deadNodes > updated:
		return fmt.Errorf("%s has %d of %d pods ready, %d up to date", w.Object, ready, wanted, updated)
	}
	return nil
}

// NodeList is the nodes of a cluster.
type NodeList []Node

// Named returns the node of that name, or nil.
func (l NodeList) Named(name string) *Node {
	if i := slices.IndexFunc(l, func(n Node) bool { return n.Metadata.Name == name }); i >= 0 {
		return &l[i]
	}
	return nil
}

// Nodes lists them all.
func (c Client) Nodes(ctx context.Context) (NodeList, error) { return List[Node](ctx, c, Nodes) }
