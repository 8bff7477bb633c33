package plan

import (
	"slices"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// PodsCanStart is false while the pod network is left to the user and no node is Ready.
func (c Cluster) PodsCanStart() bool {
	if !c.PodNetwork().LeftToUser {
		return true
	}
	return c.Live != nil && slices.ContainsFunc(c.Live.Nodes, func(n kube.Node) bool { return n.Ready() == nil })
}

// SameNodes reports whether the run neither adds nor removes a node, so that the survey's list stands.
func (c Cluster) SameNodes() bool {
	isNew := func(h config.Host) bool { return c.hosts[h.Name].isNew }
	return c.Live != nil && c.Leaving == nil && !slices.ContainsFunc(c.HostsWith(config.RoleKubernetes), isNew)
}

// DeadNodes counts the nodes whose pods are not worth waiting for: those that did
// not answer, and those outside the file that are not Ready.
func (c Cluster) DeadNodes() (dead int) {
	if c.Live == nil {
		return 0
	}
	for _, n := range c.Live.Nodes {
		alive := n.Ready() == nil
		if name := c.HostOf(n); name != "" {
			alive = c.Found.Host(name).Seen
		}
		if !alive {
			dead++
		}
	}
	return dead
}

// PodsCanMove reports whether the pods of a drained node have a live one to go to.
func (c Cluster) PodsCanMove() bool { return c.Live != nil && len(c.Live.Nodes)-c.DeadNodes() > 1 }

// HostOf names the file's host that is this node, or is empty. On a cluster that
// kk did not build, the two may share only their address.
func (c Cluster) HostOf(n kube.Node) string {
	if _, listed := c.hosts[n.Metadata.Name]; listed {
		return n.Metadata.Name
	}
	for _, h := range c.HostsWith(config.RoleKubernetes) {
		if slices.Contains(n.InternalIPs(), h.InternalAddress) {
			return h.Name
		}
	}
	return ""
}
