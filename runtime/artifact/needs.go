package artifact

import (
	"cmp"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Versions are the versions that go with one Kubernetes release. They are
// chosen once, so that the artifact, kubeadm and containerd agree.
type Versions struct {
	Kubernetes string `json:"kubernetes"`
	// Etcd, CoreDNS and Pause are image tags.
	Etcd       string `json:"etcd"`
	CoreDNS    string `json:"coredns"`
	Pause      string `json:"pause"`
	Containerd string `json:"containerd"`
	Runc       string `json:"runc"`
	CNI        string `json:"cni"`
	Helm       string `json:"helm"`
	// NodeCache is an image tag.
	NodeCache string `json:"nodeCache"`
	// MetalLB is the chart's version, which has no leading v.
	MetalLB string `json:"metallb"`
	// HAProxy and KubeVIP are image tags. Empty means kk's own choice.
	HAProxy string `json:"haproxy,omitempty"`
	KubeVIP string `json:"kubeVIP,omitempty"`
	// Crictl is empty in an artifact that has none, and the nodes then do without.
	Crictl string `json:"crictl,omitempty"`
	// Registry is the program that `kk init registry` installs.
	Registry string `json:"registry,omitempty"`
	// Calico, Flannel and LocalPath are release tags, and Cilium is the chart's version.
	Calico    string `json:"calico,omitempty"`
	Flannel   string `json:"flannel,omitempty"`
	Cilium    string `json:"cilium,omitempty"`
	LocalPath string `json:"localPath,omitempty"`
}

// KubernetesImage returns the image of a component such as kube-apiserver.
func (v Versions) KubernetesImage(component string) string {
	return "registry.k8s.io/" + component + ":" + v.Kubernetes
}

// PauseImage returns the image of the pod sandbox.
func (v Versions) PauseImage() string { return "registry.k8s.io/pause:" + v.Pause }

// CoreDNSImage returns the image of CoreDNS.
func (v Versions) CoreDNSImage() string { return "registry.k8s.io/coredns/coredns:" + v.CoreDNS }

// EtcdImage returns the image of etcd.
func (v Versions) EtcdImage() string { return "registry.k8s.io/etcd:" + v.Etcd }

// NodeCacheImage returns the image of the node-local DNS cache.
func (v Versions) NodeCacheImage() string {
	return "registry.k8s.io/dns/k8s-dns-node-cache:" + v.NodeCache
}

// MetalLBImages returns the images that MetalLB's chart runs in L2 mode.
func (v Versions) MetalLBImages() (controller, speaker string) {
	return "quay.io/metallb/controller:v" + v.MetalLB, "quay.io/metallb/speaker:v" + v.MetalLB
}

// Kind says what sort of thing an item is.
type Kind string

// The kinds of item.
const (
	KindProgram Kind = "program" // one executable file
	KindChart   Kind = "chart"   // a packaged Helm chart
	KindImage   Kind = "image"   // a container image
	KindFile    Kind = "file"    // a manifest, or an add-on's values
	KindPackage Kind = "package" // a .deb or .rpm file
)

// Part says which part of an installation uses an item.
type Part string

// The parts of an installation.
const (
	Node    Part = "node"    // the runtime, the kubelet and the control plane
	DNS     Part = "dns"     // CoreDNS and the node-local cache
	MetalLB Part = "metallb" // MetalLB, and helm to install it
)

// Item names one thing that an artifact can hold.
type Item struct {
	Kind Kind
	// Name is like kubeadm, cni/bridge or metallb, or else a full image reference.
	Name string
	// Version is empty for an image, whose name has it.
	Version string
	// Arch is empty for a chart.
	Arch string
	// Part plays no role in finding the item.
	Part Part
}

// String describes the item, as in "program kubeadm v1.34.3 (amd64)".
func (i Item) String() string {
	text := strings.TrimSpace(string(i.Kind) + " " + i.Name + " " + i.Version)
	if i.Arch != "" {
		text += " (" + i.Arch + ")"
	}
	return text
}

// key keeps the fields that identify the item.
func (i Item) key() Item {
	i.Part = ""
	if i.Kind == KindImage {
		i.Version = ""
	}
	return i
}

// Needs lists what host h of cluster c must receive, given its architecture.
// Images have their upstream names, whatever the cluster's registry settings.
func Needs(c *config.Cluster, v Versions, h config.Host, arch string) []Item {
	items := etcdNeeds(c, v, h, arch)
	if !h.Has(config.RoleKubernetes) {
		return items
	}
	programs := func(part Part, version string, names ...string) {
		for _, name := range names {
			items = append(items, Item{Kind: KindProgram, Name: name, Version: version, Arch: arch, Part: part})
		}
	}
	images := func(part Part, names ...string) {
		for _, name := range names {
			items = append(items, Item{Kind: KindImage, Name: name, Arch: arch, Part: part})
		}
	}
	controlPlane := h.Has(config.RoleControlPlane)

	programs(Node, v.Kubernetes, "kubeadm", "kubelet")
	programs(Node, v.Containerd, "containerd", "containerd-shim-runc-v2", "ctr")
	programs(Node, v.Runc, "runc")
	if v.Crictl != "" {
		programs(Node, v.Crictl, "crictl")
	}
	programs(Node, v.CNI, "cni/host-local", "cni/loopback", "cni/portmap")
	if plugin := c.Network.Plugin; plugin == config.PluginBridge || plugin == config.PluginFlannel {
		programs(Node, v.CNI, "cni/bridge")
	}
	images(Node, v.PauseImage())
	images(Node, endpointImages(c, v, h)...)
	if !c.Kubernetes.DisableKubeProxy {
		images(Node, v.KubernetesImage("kube-proxy"))
	}
	if controlPlane {
		programs(Node, v.Kubernetes, "kubectl")
		images(Node, v.KubernetesImage("kube-apiserver"), v.KubernetesImage("kube-controller-manager"), v.KubernetesImage("kube-scheduler"))
		if c.Etcd.Type == config.EtcdKubeadm {
			images(Node, v.EtcdImage())
		}
	}

	images(DNS, v.CoreDNSImage())
	if c.Kubernetes.NodeLocalDNS {
		images(DNS, v.NodeCacheImage())
	}

	if c.LoadBalancer.Type == config.LoadBalancerMetalLB {
		v.MetalLB = cmp.Or(c.LoadBalancer.Version, v.MetalLB)
		controller, speaker := v.MetalLBImages()
		images(MetalLB, controller, speaker)
		if controlPlane {
			programs(MetalLB, v.Helm, "helm")
			items = append(items, Item{Kind: KindChart, Name: "metallb", Version: v.MetalLB, Part: MetalLB})
		}
	}
	return append(items, addonNeeds(c, v, controlPlane, arch)...)
}
