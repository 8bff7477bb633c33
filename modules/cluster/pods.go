package cluster

import (
	"slices"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// NetworkLeftToUser reports whether pods get no addresses until the user's own
// objects are in: a network plugin, or Calico's pools.
func (s *State) NetworkLeftToUser() bool {
	n := s.Network
	return n.Plugin == config.PluginNone || n.Plugin == config.PluginCalico && !n.Calico.DefaultIPPool
}

// PodsCanStart is false while the pod network is left to the user and no node is Ready.
func (s *State) PodsCanStart() bool {
	return !s.NetworkLeftToUser() ||
		s.Live != nil && slices.ContainsFunc(s.Live.Nodes, func(n kube.Node) bool { return n.Ready() == nil })
}

// SameNodes reports whether this run neither adds nor removes a node, so that the survey's list stands.
func (s *State) SameNodes(rt *runtime.Runtime) bool {
	return s.Live != nil && s.Leaving == nil && !slices.ContainsFunc(rt.Role(config.RoleKubernetes), s.IsNew)
}

// DeadNodes names the nodes whose pods are not worth waiting for: those that did
// not answer, and those outside the file that are not Ready.
func (s *State) DeadNodes(rt *runtime.Runtime) []string {
	if s.Live == nil {
		return nil
	}
	var names []string
	for _, n := range s.Live.Nodes {
		if h := s.HostOf(rt, n); h != nil && !s.Host(h).Seen || h == nil && n.Ready() != nil {
			names = append(names, n.Metadata.Name)
		}
	}
	return names
}

// HostOf returns the host that is this node, or nil. On a cluster that kk did
// not build, the two may share only their address.
func (*State) HostOf(rt *runtime.Runtime, n kube.Node) *runtime.Host {
	if h := rt.Host(n.Metadata.Name); h != nil {
		return h
	}
	for _, h := range rt.Role(config.RoleKubernetes) {
		if slices.Contains(n.InternalIPs(), h.InternalAddress) {
			return h
		}
	}
	return nil
}
