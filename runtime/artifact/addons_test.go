package artifact

import (
	"path"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
)

func TestAddonNeeds(t *testing.T) {
	v := Versions{Calico: "v1", Flannel: "v2", Cilium: "3", LocalPath: "v4"}
	plugin := func(p config.NetworkPlugin) config.Cluster { return config.Cluster{Network: config.Network{Plugin: p}} }
	typha := plugin(config.PluginCalico)
	typha.Network.Calico.Typha.Enabled = true
	addons := config.Cluster{Addons: []config.Addon{
		{Sources: config.AddonSources{Chart: config.Chart{Path: "/charts/local", ValuesFile: "https://example.test/values.yaml"}}},
		{Sources: config.AddonSources{Chart: config.Chart{Name: "web", Repo: "https://example.test", ValuesFile: "/values.yaml"}}},
		{Sources: config.AddonSources{YAML: config.Manifests{Path: []string{"/local.yaml", "https://example.test/app.yaml"}}}},
	}}
	for name, c := range map[string]struct {
		cluster              config.Cluster
		part                 Part
		worker, controlPlane string
	}{
		"bridge":  {plugin(config.PluginBridge), Network, "", ""},
		"calico":  {plugin(config.PluginCalico), Network, "node:v1 cni:v1 kube-controllers:v1 ", "calico "},
		"typha":   {typha, Network, "node:v1 cni:v1 kube-controllers:v1 typha:v1 ", "calico "},
		"flannel": {plugin(config.PluginFlannel), Network, "flannel:v2 flannel-cni-plugin:v1.9.1-flannel3 ", "flannel "},
		"cilium":  {plugin(config.PluginCilium), Network, "cilium:v3 operator-generic:v3 ", "helm cilium "},
		"storage": {config.Cluster{Storage: config.Storage{Local: true}}, Storage, "local-path-provisioner:v4 busybox:1.37.0 ", "local-path-provisioner "},
		"add-ons": {addons, Addons, "", "helm values.yaml web app.yaml "},
	} {
		for role, want := range map[string]string{config.RoleWorker: c.worker, config.RoleControlPlane: c.worker + c.controlPlane} {
			var got strings.Builder
			for _, item := range Needs(&c.cluster, v, config.Host{Roles: []string{role}}, "arm64") {
				if item.Part == c.part {
					got.WriteString(path.Base(item.Name) + " ")
				}
			}
			if got.String() != want {
				t.Errorf("%s: a %s needs %q, want %q", name, role, got.String(), want)
			}
		}
	}
}
