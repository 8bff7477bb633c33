package artifact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// The parts that run on top of the nodes.
const (
	Network Part = "network" // Calico, Flannel or Cilium
	Storage Part = "storage" // the provisioner of local volumes
	Addons  Part = "addons"  // what add-ons download, helm to install them, and the images for workloads
)

// Component is another project's software that kk installs in the cluster.
type Component struct {
	// Source is its maker's manifest or chart. It is zero where there is nothing to install.
	Source Item
	Images []string
}

// These do not follow the version of what uses them.
const (
	flannelPluginImage = "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3"
	volumeHelperImage  = "docker.io/library/busybox:1.37.0"
)

// NetworkComponent returns what a network plugin is made of.
func (v Versions) NetworkComponent(n config.Network) Component {
	source := func(kind Kind, version string) Item {
		return Item{Kind: kind, Name: string(n.Plugin), Version: version, Part: Network}
	}
	switch n.Plugin {
	case config.PluginCalico:
		tag := cmp.Or(v.Calico, DefaultCalico)
		images := []string{"quay.io/calico/node:" + tag, "quay.io/calico/cni:" + tag, "quay.io/calico/kube-controllers:" + tag}
		if n.Calico.Typha.Enabled {
			images = append(images, "quay.io/calico/typha:"+tag)
		}
		return Component{source(KindFile, tag), images}
	case config.PluginFlannel:
		tag := cmp.Or(v.Flannel, DefaultFlannel)
		return Component{source(KindFile, tag), []string{"ghcr.io/flannel-io/flannel:" + tag, flannelPluginImage}}
	case config.PluginCilium:
		version := cmp.Or(v.Cilium, DefaultCilium)
		return Component{source(KindChart, version), []string{"quay.io/cilium/cilium:v" + version, "quay.io/cilium/operator-generic:v" + version}}
	}
	return Component{}
}

// StorageComponent returns what provisions local volumes.
func (v Versions) StorageComponent() Component {
	tag := cmp.Or(v.LocalPath, DefaultLocalPath)
	return Component{
		Source: Item{Kind: KindFile, Name: "local-path-provisioner", Version: tag, Part: Storage},
		Images: []string{"docker.io/rancher/local-path-provisioner:" + tag, volumeHelperImage},
	}
}

// These stand in where [Versions] states none, and are what an export takes.
const (
	DefaultCalico    = "v3.32.1"
	DefaultFlannel   = "v0.28.9"
	DefaultCilium    = "1.20.0"
	DefaultLocalPath = "v0.0.37"
)

// IsURL reports whether an add-on's file is downloaded. Other files are on the
// workstation, and travel with the Cluster file.
func IsURL(source string) bool {
	return strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://")
}

// AddonURLs lists the files that an add-on downloads.
func AddonURLs(a config.Addon) []string {
	sources := append([]string{a.Sources.Chart.ValuesFile}, a.Sources.YAML.Path...)
	return slices.DeleteFunc(sources, func(s string) bool { return !IsURL(s) })
}

// addonNeeds is the share of [Needs] for the pod network, local volumes and add-ons.
func addonNeeds(c *config.Cluster, v Versions, controlPlane bool, arch string) []Item {
	var items []Item
	onControlPlane := func(part Part, item Item) {
		if item.Part = part; controlPlane && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	helm := Item{Kind: KindProgram, Name: "helm", Version: v.Helm, Arch: arch}

	components := []Component{v.NetworkComponent(c.Network)}
	if c.Storage.Local {
		components = append(components, v.StorageComponent())
	}
	for _, component := range components {
		source := component.Source
		for _, image := range component.Images {
			items = append(items, Item{Kind: KindImage, Name: image, Arch: arch, Part: source.Part})
		}
		if source.Kind == KindChart {
			onControlPlane(source.Part, helm)
		}
		if source.Kind != "" {
			onControlPlane(source.Part, source)
		}
	}
	for _, a := range c.Addons {
		if !a.Sources.Chart.IsZero() {
			onControlPlane(Addons, helm)
		}
		if a.Sources.Chart.Repo != "" {
			onControlPlane(Addons, RepoChart(a.Sources.Chart))
		}
		for _, address := range AddonURLs(a) {
			onControlPlane(Addons, URLFile(address))
		}
	}
	return items
}
