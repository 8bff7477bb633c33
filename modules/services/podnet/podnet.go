// Package podnet describes each pod network: what it needs of the hosts, and what
// it makes there. The package network installs it, and the artifact names its images.
package podnet

import (
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Network is a pod network with the file's settings.
type Network struct {
	// Name is what the hosts record: the plugin and, after a slash, Flannel's back end.
	Name string
	// Title is its makers' spelling.
	Title string
	// Absent says that kk installs none.
	Absent bool
	// LeftToUser says that pods get no addresses until the user's own objects are in.
	LeftToUser bool
	// Routed says that kk itself routes between the nodes, so that they need one subnet, and nft or iptables.
	Routed bool
	// NeedsProxy says that it reaches the API through kube-proxy.
	NeedsProxy bool
	// Kernel510From and CPULevel2From are its first versions that need kernel 5.10, and an x86-64-v2 CPU.
	Kernel510From, CPULevel2From string
	Ports                        []Port
	// Workloads are ready when it works.
	Workloads []kube.Ref

	// links are patterns of the names that it may give to links, with any settings.
	links []string
	// resolvers are its containers that find the API by its domain.
	resolvers []string
}

// Port is one on which the network listens on every node.
type Port struct {
	Protocol string
	Number   int
	What     string
	// Program is the listener's name. The kernel has none.
	Program string
	// Local ports are on the loopback address. Peered ones must be open between the nodes.
	Local, Peered bool
}

// Of returns the network that the file chooses.
func Of(n config.Network) Network {
	switch n.Plugin {
	case config.PluginBridge:
		return bridge
	case config.PluginCalico:
		return calico(n.Calico)
	case config.PluginFlannel:
		return flannel(n.Flannel)
	case config.PluginCilium:
		return cilium
	}
	return Network{Name: string(n.Plugin), Absent: true, LeftToUser: true}
}

var bridge = Network{Name: "bridge", Routed: true, links: []string{"cni0"}}

func calico(c config.Calico) Network {
	n := Network{
		Name: "calico", Title: "Calico", LeftToUser: !c.DefaultIPPool, NeedsProxy: true, Kernel510From: "v3.32.0", CPULevel2From: "v3.32.0",
		Ports:     []Port{{Protocol: "TCP", Number: 9099, What: "Calico's health", Program: "calico-node", Local: true}},
		Workloads: []kube.Ref{kube.DaemonSets.In(kube.SystemNamespace).Named("calico-node")},
		links:     []string{"cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico", "wireguard.cali", "wg-v6.cali"},
	}
	if c.VXLANMode == config.EncapsulateNever {
		n.Ports = append(n.Ports, Port{Protocol: "TCP", Number: 179, What: "Calico's BGP", Program: "bird", Peered: true})
	} else {
		n.Ports = append(n.Ports, Port{Protocol: "UDP", Number: 4789, What: "Calico's VXLAN"})
	}
	if !n.LeftToUser {
		n.Workloads = append(n.Workloads, kube.Deployments.In(kube.SystemNamespace).Named("calico-kube-controllers"))
	}
	return n
}

func flannel(f config.Flannel) Network {
	n := Network{
		Name: "flannel/" + f.BackendMode, Title: "Flannel", NeedsProxy: true,
		Ports:     []Port{{Protocol: "TCP", Number: 8081, What: "Flannel's health", Program: "flanneld"}},
		Workloads: []kube.Ref{kube.DaemonSets.In("kube-flannel").Named("kube-flannel-ds")},
		links:     []string{"flannel*"},
	}
	if f.BackendMode == "vxlan" {
		n.Ports = append(n.Ports, Port{Protocol: "UDP", Number: 8472, What: "Flannel's VXLAN"})
	}
	return n
}

var cilium = Network{
	Name: "cilium", Title: "Cilium", Kernel510From: "v1.0.0",
	Ports: []Port{
		{Protocol: "UDP", Number: 8472, What: "Cilium's VXLAN"},
		{Protocol: "TCP", Number: 4240, What: "Cilium's health", Program: "cilium"},
	},
	Workloads: []kube.Ref{kube.DaemonSets.In(kube.SystemNamespace).Named("cilium"), kube.Deployments.In(kube.SystemNamespace).Named("cilium-operator")},
	links:     []string{"cilium_*"}, resolvers: []string{"cilium-agent", "cilium-operator"},
}

// all is for what must suit any of them, since an add-on may bring the pod network.
var all = []Network{calico(config.Calico{}), bridge, flannel(config.Flannel{}), cilium}

// Links returns patterns of the links that any pod network makes.
func Links() (patterns []string) {
	for _, n := range all {
		patterns = append(patterns, n.links...)
	}
	return patterns
}

// Resolvers names the containers of any pod network that find the API by its domain.
func Resolvers() (names []string) {
	for _, n := range all {
		names = append(names, n.resolvers...)
	}
	return names
}
