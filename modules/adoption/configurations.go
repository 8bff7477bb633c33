package adoption

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// kubeletSettings are those of a KubeletConfiguration that have keys of their own in the file.
type kubeletSettings struct {
	Domain   string          `yaml:"clusterDomain"`
	Servers  []string        `yaml:"clusterDNS"`
	MaxPods  int             `yaml:"maxPods"`
	MaxPids  int             `yaml:"podPidsLimit"`
	Endpoint string          `yaml:"containerRuntimeEndpoint"`
	Gates    map[string]bool `yaml:"featureGates"`
}

// parseKubelet has the kubelet's defaults for what is absent, or cannot be read.
func parseKubelet(text string) kubeletSettings {
	s := kubeletSettings{Domain: "cluster.local", MaxPods: 110, MaxPids: -1}
	_ = yaml.Unmarshal([]byte(text), &s)
	return s
}

// runtimeEndpoint is the socket that h's kubelet talks to.
func (h *Host) runtimeEndpoint() string {
	endpoint := cmp.Or(origin.ValueOf(h.KubeletFlags, "container-runtime-endpoint"), parseKubelet(h.KubeletConfig).Endpoint)
	return strings.Replace(endpoint, "unix:///var/run/", "unix:///run/", 1)
}

// kubeletConfiguration is the stored one, which kubeadm gives every node that joins or is upgraded.
func (d *Description) kubeletConfiguration() string {
	if d.Live != nil && d.Live.KubeletConfiguration != "" {
		return d.Live.KubeletConfiguration
	}
	return d.first.KubeletConfig
}

// perHost are the keys of a KubeletConfiguration that kubeadm sets anew on each node.
var perHost = []string{"resolvConf", "containerRuntimeEndpoint"}

// describeConfigurations finds what must be laid over kk's own for the kubelets and kube-proxy to stay as they are.
func (d *Description) describeConfigurations() error {
	k, live := &d.Settings.Kubernetes, d.kubeletConfiguration()
	own := parseKubelet(live)
	k.DNSDomain, k.MaxPods, k.PodPidsLimit = own.Domain, own.MaxPods, own.MaxPids
	k.NodeLocalDNS = slices.Equal(own.Servers, []string{cluster.CacheAddress.String()}) && (d.Live == nil || d.workload("nodelocaldns") != nil)
	if endpoint := d.first.runtimeEndpoint(); strings.Contains(endpoint, "containerd") && endpoint != "unix:///run/containerd/containerd.sock" {
		k.RuntimeEndpoint = endpoint
	}
	var proxy struct {
		IPTables, NFTables struct {
			MasqueradeAll bool `yaml:"masqueradeAll"`
		}
	}
	if d.Live != nil && !k.DisableKubeProxy {
		_ = yaml.Unmarshal([]byte(d.Live.ProxyConfiguration), &proxy) // what cannot be read masquerades nothing
		k.ProxyMode, k.MasqueradeAll = cmp.Or(d.Live.ProxyMode, config.ProxyIPTables), proxy.IPTables.MasqueradeAll || proxy.NFTables.MasqueradeAll
	}
	if d.Defaults.Kubelet == "" {
		return nil
	}

	ours, err := d.kksOwn()
	if err != nil {
		return err
	}
	// These have other keys, and the kubelet's defaults where they are absent.
	settled := slices.Concat(perHost, []string{"maxPods", "podPidsLimit"})
	if k.NodeLocalDNS || slices.Equal(own.Servers, []string{d.Settings.DNS.ClusterIP}) {
		settled = append(settled, "clusterDNS")
	}
	k.KubeletConfiguration = overlayFor(live, ours.Kubelet, kube.Without(d.Defaults.Kubelet, "clusterDNS"), d.file.Kubernetes.KubeletConfiguration, settled...)
	if k.ProxyMode != "" {
		k.KubeProxyConfiguration = overlayFor(d.Live.ProxyConfiguration, ours.Proxy, d.Defaults.Proxy, d.file.Kubernetes.KubeProxyConfiguration, "mode")
	}
	if edited := d.those(func(h *Host) bool { return h.KubeletConfig != "" && !sameDocument(h.KubeletConfig, live) }); len(edited) > 0 {
		d.replaced("%s on %s differs from the ConfigMap kubelet-config, and becomes that with the next change or upgrade.", kubelet.ConfigPath, namesOf(edited))
	}
	return nil
}

// kksOwn returns what kk would write for the settings that are described so far.
func (d *Description) kksOwn() (survey.Settings, error) {
	hosts := map[string]survey.Host{}
	for _, h := range d.Hosts {
		hosts[h.Name] = h.Found
	}
	bare := config.Cluster{Hosts: d.file.Hosts, RoleGroups: d.file.RoleGroups}
	want := plan.Cluster{
		Spec: cluster.Spec{Cluster: d.Fill(bare).Cluster}, Found: survey.NewFound("", hosts, nil),
		Versions: artifact.Versions{Kubernetes: d.Settings.Kubernetes.Version}, ProxyMode: d.Settings.Kubernetes.ProxyMode,
	}
	return controlplane.FileSettings(want)
}

func sameDocument(a, b string) bool {
	flow := func(text string) string { return origin.Flow(parseDocument(kube.Without(text, perHost...))) }
	return flow(a) == flow(b)
}

// parseDocument returns nil for a text that is no mapping.
func parseDocument(text string) *yaml.Node {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 {
		return nil
	}
	return doc.Content[0]
}

// overlayFor returns what turns ours into live, once kubeadm has added its defaults. It also has the live value
// of each key that is stated, and leaves out the other keys that are settled.
func overlayFor(live, ours, defaults string, stated config.Object, settled ...string) (overlay config.Object) {
	settled = slices.DeleteFunc(slices.Clone(settled), func(key string) bool { return origin.Child(stated.Node(), key) != nil })
	document := func(text string) *yaml.Node {
		return parseDocument(kube.Without(text, append(settled, "apiVersion", "kind")...))
	}
	_ = overlay.UnmarshalYAML(difference(document(live), document(ours), document(defaults), stated.Node())) // it is a mapping
	return overlay
}

func difference(live, ours, defaults, stated *yaml.Node) *yaml.Node {
	over := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	for key, value := range origin.Pairs(live) {
		our, usual, said := origin.Child(ours, key.Value), origin.Child(defaults, key.Value), origin.Child(stated, key.Value)
		if value.Kind == yaml.MappingNode {
			if value = difference(value, our, usual, said); len(value.Content) == 0 {
				continue
			}
		} else if said == nil && origin.Flow(value) == origin.Flow(cmp.Or(our, usual)) {
			continue
		}
		over.Content = append(over.Content, key, value)
	}
	for key := range origin.Pairs(ours) {
		if origin.Child(live, key.Value) == nil {
			over.Content = append(over.Content, key, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"})
		}
	}
	return over
}
