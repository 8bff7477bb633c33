package export

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Plan is what goes into an artifact. Making one downloads nothing.
type Plan struct {
	Versions []artifact.Versions
	// Items are what the hosts need, for each set of versions.
	Items []artifact.Item
	// Optional are those of them that an install can do without.
	Optional []artifact.Item `json:",omitempty"`
	// Extras are images for workloads, for each of Arches.
	Extras []string
	Arches []string
	// Sources says where those of Extras come from that are bundled under another name.
	Sources map[string]string
	// Addons lead to more images, which show only once they are downloaded.
	Addons  []config.Addon
	Systems []config.OperatingSystem
	// Debs and RPMs are the names of the packages that the Cluster file asks for.
	Debs, RPMs []string
	Pins       map[string]string
	Balancer   config.LoadBalancer
	// Pushable keeps every platform of an image that is pinned by digest.
	Pushable bool
	// ImagesOnly leaves Versions and Items out of the artifact. They serve to find the add-ons' images.
	ImagesOnly bool
}

// Wish is what the user asked for. It has a Cluster, a Manifest or both; with
// both, the Manifest adds versions, images, packages and checksums.
type Wish struct {
	Cluster  *config.Cluster
	Manifest *config.Manifest
	// Kubernetes replaces the files' releases.
	Kubernetes []string
	// Arches replace the Manifest's, and are for hosts whose arch is not stated.
	Arches []string
	// Images are each NAME, or NAME=SOURCE.
	Images []string
	// ImagesOnly asks for no more than those, the Manifest's, and those that the add-ons run.
	ImagesOnly bool
	// Addons are more of those, beside the Cluster's.
	Addons []config.Addon
	// Versions, if set, replaces kk's own table and the Manifest's components.
	Versions func(kubernetes string) (artifact.Versions, error)
}

// Plan works out the items. It asks [artifact.Needs], as the installer does.
func (w Wish) Plan(warn func(string)) (Plan, error) {
	m := cmp.Or(w.Manifest, &config.Manifest{})
	p := Plan{Systems: m.OperatingSystems, Pins: m.Checksums, Pushable: true}
	clusters := []*config.Cluster{w.Cluster}
	if c := w.Cluster; c != nil {
		p.Addons, p.Balancer, p.Pushable = c.Addons, c.LoadBalancer, c.Registry.PrivateRegistry != "" || w.Manifest != nil
		p.Debs, p.RPMs = c.System.Debs, c.System.RPMs
	} else {
		clusters = everyCluster(m.Components)
	}
	arches, err := w.arches(m, warn)
	if err != nil {
		return Plan{}, err
	}
	if w.ImagesOnly {
		return w.planImages(m, arches, warn)
	}
	for _, release := range w.releases(m) {
		v, err := w.versions(release, m, warn)
		if err != nil {
			return Plan{}, err
		}
		if !slices.Contains(p.Versions, v) {
			p.Versions = append(p.Versions, v)
		}
		for _, c := range clusters {
			p.addHosts(c, v, arches)
		}
	}
	warnOfFirstReleases(p.Versions, warn)
	err = p.addExtras(slices.Concat(m.Images, w.Images), warn)
	return p, err
}

func (w Wish) planImages(m *config.Manifest, arches []string, warn func(string)) (Plan, error) {
	// A chart may ask which release it is for.
	v, err := w.versions(w.releases(m)[0], m, func(string) {})
	if err != nil {
		return Plan{}, err
	}
	p := Plan{ImagesOnly: true, Pushable: true, Versions: []artifact.Versions{v}, Addons: w.Addons, Arches: arches, Pins: m.Checksums}
	if w.Cluster != nil {
		var whole Plan
		whole.addHosts(w.Cluster, v, arches)
		p.Addons, p.Arches = slices.Concat(w.Cluster.Addons, w.Addons), whole.Arches
	}
	for _, a := range p.Addons {
		if a.Sources.Chart.Repo != "" {
			p.add(artifact.RepoChart(a.Sources.Chart))
		}
		for _, address := range artifact.AddonURLs(a) {
			p.add(artifact.URLFile(address))
		}
	}
	if err := p.addExtras(slices.Concat(m.Images, w.Images), warn); err != nil || len(p.Extras)+len(p.Addons) > 0 {
		return p, err
	}
	return p, errors.New("there are no images to export\n  Name them with --image, or give --from-chart, --from-manifests, or a file with add-ons.")
}

func (w Wish) versions(release string, m *config.Manifest, warn func(string)) (artifact.Versions, error) {
	if w.Versions != nil {
		return w.Versions(release)
	}
	v, err := DefaultVersions(release, warn)
	if err != nil {
		return v, err
	}
	v = withComponents(v, m.Components, warn)
	if w.Cluster != nil {
		v.MetalLB = cmp.Or(w.Cluster.LoadBalancer.Version, v.MetalLB)
	}
	return v, nil
}

// releases holds "" for the default.
func (w Wish) releases(m *config.Manifest) []string {
	if len(w.Kubernetes) > 0 {
		return w.Kubernetes
	}
	var releases []string
	for _, d := range m.KubernetesDistributions {
		releases = append(releases, d.Version)
	}
	if w.Cluster != nil && w.Cluster.Kubernetes.Version != "" {
		return append(releases, w.Cluster.Kubernetes.Version)
	}
	if len(releases) == 0 {
		return []string{""}
	}
	return releases
}

func (w Wish) arches(m *config.Manifest, warn func(string)) ([]string, error) {
	for _, arch := range w.Arches {
		if _, known := machines[arch]; !known {
			return nil, fmt.Errorf("--arch is %q; give amd64 or arm64", arch)
		}
	}
	switch {
	case len(w.Arches) > 0:
		return w.Arches, nil
	case len(m.Arches) > 0:
		return m.Arches, nil
	case w.Cluster != nil && slices.ContainsFunc(w.Cluster.Hosts, func(h config.Host) bool { return h.Arch == "" }):
		warn("hosts without an arch in the file are taken for amd64; if they are not, give --arch")
	}
	return []string{"amd64"}, nil
}

func (p *Plan) addHosts(c *config.Cluster, v artifact.Versions, arches []string) {
	var forRelay []artifact.Item
	for _, h := range c.Hosts {
		its := arches
		if h.Arch != "" {
			its = []string{h.Arch}
		}
		for _, arch := range its {
			for _, item := range artifact.Needs(c, v, h, arch) {
				p.add(item)
			}
			if h.Has(config.RoleRegistry) {
				p.add(RegistryProgram(v, arch))
			} else if supply.MayRelay(c.Distribution, len(c.Hosts)) {
				forRelay = append(forRelay, RegistryProgram(v, arch))
			}
			if h.Has(config.RoleKubernetes) && !slices.Contains(p.Arches, arch) {
				p.Arches = append(p.Arches, arch)
			}
		}
	}
	for _, item := range forRelay {
		if !slices.Contains(p.Items, item) {
			p.Items, p.Optional = append(p.Items, item), append(p.Optional, item)
		}
	}
}

// RegistryProgram returns what `kk init registry` installs, and what a relay runs.
func RegistryProgram(v artifact.Versions, arch string) artifact.Item {
	return artifact.Item{Kind: artifact.KindProgram, Name: "registry", Version: cmp.Or(v.Registry, defaults.Registry), Arch: arch}
}

func (p *Plan) add(item artifact.Item) {
	if item.Part = ""; !slices.Contains(p.Items, item) {
		p.Items = append(p.Items, item)
	}
}

// kubeKeyCopies are what KubeKey republishes and kk takes from the makers.
var kubeKeyCopies = []string{
	"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "pause", "etcd", "k8s-dns-node-cache",
}

func (p *Plan) addExtras(images []string, warn func(string)) error {
	var left []string
	p.Sources = map[string]string{}
	for _, given := range images {
		image, source, renamed := strings.Cut(given, "=")
		name := client.ParseName(image)
		if !anyImage.MatchString(image) || (renamed && (!anyImage.MatchString(source) || name.Digest != "")) {
			return fmt.Errorf("%q is not an image's name, or NAME:TAG=SOURCE\n  Write it like docker.io/library/busybox:1.37.", given)
		}
		if renamed {
			p.Sources[name.String()] = source
		}
		folder, base := path.Split(name.Repository)
		if strings.HasPrefix(path.Base(folder), "kubesphere") && slices.Contains(kubeKeyCopies, base) {
			left = append(left, image)
		} else {
			p.Extras = append(p.Extras, name.String())
		}
	}
	if len(left) > 0 {
		warn("leaving out KubeKey's copies of images that kk takes from their makers: " + strings.Join(left, ", "))
	}
	return nil
}

// everyCluster returns clusters that between them need all that a Manifest's
// artifact is to serve. Network plugins are large, so they come only when named.
func everyCluster(named config.Components) []*config.Cluster {
	roles := []string{config.RoleControlPlane, config.RoleEtcd}
	if named.DockerRegistry.Version != "" {
		roles = append(roles, config.RoleRegistry)
	}
	plugins := []config.NetworkPlugin{config.PluginBridge}
	if named.Flannel.Version != "" {
		plugins = append(plugins, config.PluginFlannel)
	}
	if named.Cilium.Version != "" {
		plugins = append(plugins, config.PluginCilium)
	}
	if named.Calico.Version != "" || len(plugins) == 1 {
		plugins = append(plugins, config.PluginCalico) // a Cluster file's default
	}

	var clusters []*config.Cluster
	for _, plugin := range plugins {
		for _, etcd := range []config.EtcdType{config.EtcdKubeadm, config.EtcdKubeKey} {
			for _, mode := range []config.EndpointMode{config.EndpointHAProxy, config.EndpointKubeVIP} {
				clusters = append(clusters, &config.Cluster{
					Hosts:        []config.Host{{Roles: roles}, {Roles: []string{config.RoleWorker}}},
					Endpoint:     config.Endpoint{Mode: mode},
					Kubernetes:   config.Kubernetes{NodeLocalDNS: true},
					Etcd:         config.Etcd{Type: etcd},
					Network:      config.Network{Plugin: plugin, Calico: config.Calico{Typha: config.CalicoTypha{Enabled: true}}},
					Storage:      config.Storage{Local: true},
					LoadBalancer: config.LoadBalancer{Type: config.LoadBalancerMetalLB},
				})
			}
		}
	}
	return clusters
}
