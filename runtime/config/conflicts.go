package config

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// voice is one of the keys that can set something, with the value that it gives.
type voice struct{ path, value string }

// conflicts warns where two keys set one thing differently. Each row lists its keys from the weakest to the strongest.
func (d *decoder) conflicts(c *Cluster) {
	const at = "spec.kubernetes."
	k := c.Kubernetes
	own := func(path, value string) voice {
		if !d.stated[path] || !d.sound(path) {
			return voice{}
		}
		return voice{path, value}
	}
	flag := func(key string, args []Arg, name string) (v voice) {
		for i, arg := range args {
			if arg.Name == name {
				v = voice{item(at+key, i), arg.Value}
			}
		}
		return v
	}
	field := func(key string, o Object, name string) voice {
		for pair := range slices.Chunk(o.Node().Content, 2) {
			if pair[0].Value == name && pair[1].ShortTag() != "!!null" {
				return voice{at + key + "." + name, pair[1].Value}
			}
		}
		return voice{}
	}
	kubelet := func(key, value, name, flagName string) []voice {
		return []voice{own(at+key, value), field("kubeletConfiguration", k.KubeletConfiguration, name), flag("kubeletArgs", k.KubeletArgs, flagName)}
	}
	var dataDir voice
	for i, v := range c.Etcd.ExtraArgs {
		if v.Name == "ETCD_DATA_DIR" {
			dataDir = voice{item("spec.etcd.extraArgs", i), v.Value}
		}
	}
	mask, services := own(at+"nodeCidrMaskSize", strconv.Itoa(k.NodeCIDRMaskSize)), own("spec.network.kubeServiceCIDR", joinPrefixes(c.Network.ServiceCIDRs))
	for _, voices := range [][]voice{
		kubelet("maxPods", strconv.Itoa(k.MaxPods), "maxPods", "max-pods"),
		kubelet("podPidsLimit", strconv.Itoa(k.PodPidsLimit), "podPidsLimit", "pod-max-pids"),
		kubelet("dnsDomain", k.DNSDomain, "clusterDomain", "cluster-domain"),
		kubelet("containerRuntimeEndpoint", k.ContainerRuntimeEndpoint, "containerRuntimeEndpoint", "container-runtime-endpoint"),
		{own(at+"proxyMode", string(k.ProxyMode)), field("kubeProxyConfiguration", k.KubeProxyConfiguration, "mode")},
		{mask, flag("controllerManagerArgs", k.ControllerManagerArgs, "node-cidr-mask-size")},
		{services, flag("apiserverArgs", k.APIServerArgs, "service-cluster-ip-range")},
		{own("spec.network.kubePodsCIDR", joinPrefixes(c.Network.PodCIDRs)), flag("controllerManagerArgs", k.ControllerManagerArgs, "cluster-cidr")},
		{own("spec.etcd.dataDir", c.Etcd.DataDir), dataDir},
	} {
		d.overruled(slices.DeleteFunc(voices, func(v voice) bool { return v.path == "" }))
	}
	for key, args := range map[string][]Arg{"apiserverArgs": k.APIServerArgs, "controllerManagerArgs": k.ControllerManagerArgs, "schedulerArgs": k.SchedulerArgs} {
		if gates := flag(key, args, "feature-gates"); gates.path != "" && len(k.FeatureGates) > 0 {
			d.warnf(gates.path, "takes the place of all of %sfeatureGates for that component; list the gates in one of the two", at)
		}
	}
}

func (d *decoder) overruled(voices []voice) {
	for _, weak := range voices {
		if strong := voices[len(voices)-1]; weak.value != strong.value {
			d.warnf(weak.path, "says %s, and %s on line %d says %s, which wins; keep one of them", weak.value, strong.path, d.line(strong.path), strong.value)
		}
	}
}

func joinPrefixes(prefixes []netip.Prefix) string {
	var texts []string
	for _, p := range prefixes {
		texts = append(texts, p.String())
	}
	return strings.Join(texts, ",")
}
