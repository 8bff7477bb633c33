package origin

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Difference is a setting on which the file and the cluster disagree.
type Difference struct {
	Key, Live, File string
	// Waits says that only kk's own units and files can bring it about, which a node gets as it is upgraded.
	Waits bool
}

func (d Difference) String() string {
	return fmt.Sprintf("%s: the cluster has %s, and the file says %s", d.Key, cmp.Or(d.Live, "none"), cmp.Or(d.File, "none"))
}

// Filling is a file with the origin's settings wherever it is silent.
type Filling struct {
	config.Cluster
	Differences []Difference

	// stated are the items that this file has.
	stated []string
	origin *Origin
	// whole says that silence means kk's default, as in a cluster that kk has built.
	whole bool
	// waits is for the differences of the section in hand.
	waits bool
}

// Fill leaves the file as it is.
func (o *Origin) Fill(file config.Cluster) Filling {
	f := Filling{Cluster: file, origin: o}
	f.all()
	return f
}

// StatedBy returns [Origin.Stated], with the items of one more file.
func (o *Origin) StatedBy(file config.Cluster) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Stated, o.Fill(file).stated))))
}

// Compare returns how a file differs from a cluster that kk has built, which has kk's defaults where that is silent.
func (o *Origin) Compare(file config.Cluster) []Difference {
	f := Filling{Cluster: file, origin: o, whole: true}
	f.all()
	return f.Differences
}

func (f *Filling) all() {
	live := f.origin.Settings
	f.kubernetes(live.Kubernetes)
	f.network(live.Network)
	f.registry(live.Registry)
	f.waits = live.Etcd.Type == config.EtcdKubeKey
	f.etcd(live.Etcd)
	f.waits = true
	f.endpoint(live.Endpoint)
	f.hostParts(live)
}

func (f *Filling) differ(key, live, file string) {
	if !sameValue(live, file) {
		f.Differences = append(f.Differences, Difference{key, live, file, f.waits})
	}
}

// settle gives a key the live value, unless the file has a say. It then notes if that is another.
func settle[T comparable](f *Filling, key string, value *T, live T) {
	if f.States(key) || f.whole {
		f.differ(key, fmt.Sprint(live), fmt.Sprint(*value))
	} else {
		*value = live
	}
}

// settleKnown is [settle] for a value that is zero where it could not be read, or has no meaning.
func settleKnown[T comparable](f *Filling, key string, value *T, live T) {
	if live != *new(T) {
		settle(f, key, value, live)
	}
}

// prefer is for a key on which the file's word simply counts.
func prefer[T comparable](f *Filling, key string, value *T, live T) {
	if !f.States(key) && live != *new(T) {
		*value = live
	}
}

func (f *Filling) kubernetes(live Kubernetes) {
	k := &f.Kubernetes
	settle(f, "kubernetes.clusterName", &k.ClusterName, live.ClusterName)
	settle(f, "kubernetes.dnsDomain", &k.DNSDomain, live.DNSDomain)
	settleKnown(f, "kubernetes.containerRuntimeEndpoint", &k.ContainerRuntimeEndpoint, live.RuntimeEndpoint)
	settle(f, "kubernetes.disableKubeProxy", &k.DisableKubeProxy, live.DisableKubeProxy)
	if k.ProxyMode != "" || !f.whole {
		settleKnown(f, "kubernetes.proxyMode", &k.ProxyMode, live.ProxyMode)
	}
	settle(f, "kubernetes.masqueradeAll", &k.MasqueradeAll, live.MasqueradeAll)
	settle(f, "kubernetes.maxPods", &k.MaxPods, live.MaxPods)
	settle(f, "kubernetes.podPidsLimit", &k.PodPidsLimit, live.PodPidsLimit)
	settle(f, "kubernetes.nodeCidrMaskSize", &k.NodeCIDRMaskSize, live.NodeMask)
	settleKnown(f, "kubernetes.nodeCidrMaskSizeIPv6", &k.NodeCIDRMaskSizeIPv6, live.NodeMaskIPv6)
	k.APIServerCertExtraSANs = f.names("kubernetes.apiserverCertExtraSans", k.APIServerCertExtraSANs, live.ExtraNames)
	k.FeatureGates = f.gates(k.FeatureGates, live.FeatureGates)
	k.APIServerArgs = f.flags("kubernetes.apiserverArgs", k.APIServerArgs, live.APIServerArgs)
	k.ControllerManagerArgs = f.flags("kubernetes.controllerManagerArgs", k.ControllerManagerArgs, live.ControllerManagerArgs)
	k.SchedulerArgs = f.flags("kubernetes.schedulerArgs", k.SchedulerArgs, live.SchedulerArgs)
	k.KubeletConfiguration = f.object("kubernetes.kubeletConfiguration", k.KubeletConfiguration, live.KubeletConfiguration)
	k.KubeProxyConfiguration = f.object("kubernetes.kubeProxyConfiguration", k.KubeProxyConfiguration, live.KubeProxyConfiguration)
}

func (f *Filling) network(live Network) {
	f.ranges("network.kubePodsCIDR", &f.Network.PodCIDRs, live.Pods)
	f.ranges("network.kubeServiceCIDR", &f.Network.ServiceCIDRs, live.Services)
	// The file may name the pod network that runs, or none. Either way kk leaves that alone.
	if plugin := f.Network.Plugin; plugin != config.PluginNone && (f.States("network.plugin") || f.whole) {
		f.differ("network.plugin", f.origin.PodNetwork, string(plugin))
	}
	f.Network.Plugin = config.PluginNone
}

func (f *Filling) ranges(key string, value *[]netip.Prefix, live string) {
	var texts []string
	for _, p := range *value {
		texts = append(texts, p.String())
	}
	text := strings.Join(texts, ",")
	settle(f, key, &text, live)
	*value = nil
	for each := range strings.SplitSeq(text, ",") {
		if p, err := netip.ParsePrefix(each); err == nil {
			*value = append(*value, p)
		}
	}
}

func (f *Filling) endpoint(live Endpoint) {
	const section = "controlPlaneEndpoint."
	e := &f.Endpoint
	settle(f, section+"domain", &e.Domain, cmp.Or(live.Domain, f.origin.Server))
	settle(f, section+"port", &e.Port, live.Port)
	address, _ := netip.ParseAddr(live.Address) // zero where each node, or DNS, has its own answer
	mode := f.modeOf(live, address)
	statesWay := f.States(section+"internalLoadbalancer") || f.States(section+"address") || f.States(section+"externalDNS")
	if e.Mode == config.EndpointSingle && f.origin.Server != "" {
		e.Mode = config.EndpointExternal
	}
	if !statesWay && !f.whole {
		e.Mode, e.ExternalDNS = mode, live.ExternalDNS
		if mode != config.EndpointHAProxy {
			e.Address = address
		}
		return
	}
	f.differ("controlPlaneEndpoint", describeWay(mode, address), describeWay(e.Mode, e.Address))
}

// modeOf says how the nodes reach the API. Where that has no name, no node can be pointed elsewhere.
func (f *Filling) modeOf(live Endpoint, address netip.Addr) config.EndpointMode {
	isControlPlane := slices.ContainsFunc(f.HostsWith(config.RoleControlPlane), func(h config.Host) bool { return h.InternalAddress == address })
	switch {
	case live.Balancer != "":
		return live.Balancer
	case isControlPlane && f.origin.Server == "" && live.Port == f.origin.APIPort:
		return config.EndpointSingle
	}
	return config.EndpointExternal
}

func describeWay(mode config.EndpointMode, address netip.Addr) string {
	switch {
	case mode == config.EndpointHAProxy:
		return "haproxy on each worker"
	case mode == config.EndpointKubeVIP:
		return "kube-vip at " + address.String()
	case !address.IsValid():
		return "a name in DNS"
	}
	return "the address " + address.String()
}

// hostParts are the settings of the kubelets' units, the timers and DNS.
func (f *Filling) hostParts(live Settings) {
	k := &f.Kubernetes
	k.KubeletArgs = f.flags("kubernetes.kubeletArgs", k.KubeletArgs, live.Kubernetes.KubeletArgs)
	settle(f, "kubernetes.autoRenewCerts", &k.AutoRenewCerts, live.Kubernetes.AutoRenewCerts)
	settle(f, "kubernetes.nodelocaldns", &k.NodeLocalDNS, live.Kubernetes.NodeLocalDNS)
	settleKnown(f, "registry.containerdDataDir", &f.Registry.ContainerdDataDir, live.Registry.DataDir)
	if address, err := netip.ParseAddr(live.DNS.ClusterIP); err == nil && !f.whole {
		settle(f, "dns.clusterIP", &f.DNS.ClusterIP, address)
	}
	if keep := live.DNS.KeepKubeDNS; keep != nil && !f.States("dns.keepKubeDNSService") {
		f.DNS.KeepKubeDNSService = *keep
	}
	prefer(f, "dns.nodeEtcHosts", &f.DNS.NodeEtcHosts, live.DNS.NodeEtcHosts)
}
