package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// The oldest Kubernetes minor that kk installs, and the newest that it knows.
const oldestMinor, newestMinor = 31, 37

func (d *decoder) kubernetes(k *Kubernetes) {
	path := "spec.kubernetes.version"
	if d.options.KubernetesVersion != "" {
		path, k.Version = "--with-kubernetes", d.options.KubernetesVersion
	}
	if k.Version != "" {
		k.Version = d.kubernetesVersion(path, k.Version)
	}
	if manager := d.options.ContainerManager; manager != "" {
		at := place{path: "--container-manager", pattern: "spec.kubernetes.containerManager"}
		if err := d.parse(manager, reflect.ValueOf(&k.ContainerManager).Elem(), at); err != nil {
			d.errorf(at.path, "%v", err)
		}
	}
	if k.DisableKubeProxy && !k.KubeProxyConfiguration.IsZero() {
		d.warnf("spec.kubernetes.kubeProxyConfiguration", "has no effect with disableKubeProxy")
	}
}

func (d *decoder) kubernetesVersion(path, text string) string {
	for _, distribution := range []string{"k3s", "k8e"} {
		if strings.Contains(text, "-"+distribution) || strings.Contains(text, "+"+distribution) {
			d.errorf(path, "%s is not supported: kk installs Kubernetes with kubeadm; use a plain version such as %s", distribution, DefaultKubernetesVersion)
			return ""
		}
	}
	v, err := ParseVersion(text)
	switch {
	case err != nil:
		d.errorf(path, "%v", err)
	case v.Major() != 1:
		d.errorf(path, "%s is not a Kubernetes version; use one such as %s", v, DefaultKubernetesVersion)
	case v.Minor() < oldestMinor:
		d.errorf(path, "%s is not supported: kk installs Kubernetes v1.%d and later; use %s, for example, and upgrade a running cluster that far with the tool that built it", v, oldestMinor, DefaultKubernetesVersion)
	case v.Minor() > newestMinor:
		d.warnf(path, "%s is newer than this kk knows (v1.%d); check the number, or use a newer kk", v, newestMinor)
	}
	return v.String()
}

func (d *decoder) network(c *Cluster) {
	n := &c.Network
	if !d.sound("spec.network.plugin", "spec.network.calico") || d.misread("spec.network") {
		return
	}
	for _, plugin := range []NetworkPlugin{PluginCalico, PluginFlannel} {
		if path := "spec.network." + string(plugin); d.stated[path] && n.Plugin != plugin {
			d.warnf(path, "has no effect with network.plugin: %s", n.Plugin)
		}
	}
	if n.Calico.VXLANMode != EncapsulateNever && n.Calico.IPIPMode != EncapsulateNever {
		if d.stated["spec.network.calico.ipipMode"] && n.Plugin == PluginCalico {
			d.errorf("spec.network.calico.vxlanMode", "Calico cannot use both VXLAN and IP-in-IP; set vxlanMode or ipipMode to Never")
		}
		n.Calico.IPIPMode = EncapsulateNever
	}
	const mostWithoutTypha = 50 // Calico's advice
	if !d.stated["spec.network.calico.typha.enabled"] {
		n.Calico.Typha.Enabled = len(c.HostsWith(RoleKubernetes)) > mostWithoutTypha
	}
}

func (d *decoder) zones(path string, zones []ExternalZone) {
	seen := map[string]bool{}
	for i, z := range zones {
		path := item(path, i)
		if !d.sound(path) {
			continue
		}
		if len(z.Zones) == 0 || len(z.Nameservers) == 0 {
			d.errorf(path, "needs both zones and nameservers; list at least one of each")
		}
		for j, zone := range z.Zones {
			name := strings.TrimSuffix(strings.TrimSuffix(zone, ":53"), ".")
			if seen[name] {
				d.errorf(item(path+".zones", j), "%s is listed twice, which stops CoreDNS; keep one", zone)
			}
			seen[name] = true
		}
	}
}

func (d *decoder) registry(r *Registry) {
	const path = "spec.registry"
	d.plainHTTP(r)
	d.auths(r.Auths)
	if !d.sound(path+".remoteMirrors", path+".namespaceRewrite", path+".privateRegistry") || d.misread(path) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(r.RemoteMirrors)) {
		if r.RemoteMirrors[name].Endpoint == "" {
			d.errorf(path+".remoteMirrors."+name+".endpoint", "is missing; give the mirror's URL")
		}
	}
	switch rewrite := r.NamespaceRewrite; {
	case rewrite.Policy == "" && (rewrite.Dest != "" || len(rewrite.Src) > 0):
		d.errorf(path+".namespaceRewrite.policy", "is missing; set it to changePrefix")
	case rewrite.Policy == "":
	case rewrite.Dest == "":
		d.errorf(path+".namespaceRewrite.dest", "is missing; give the new namespace")
	case r.PrivateRegistry == "":
		d.warnf(path+".namespaceRewrite", "has no effect without privateRegistry")
	case r.NamespaceOverride != "":
		d.warnf(path+".namespaceRewrite", "has no effect, because namespaceOverride wins; keep one of them")
	}
	if r.NamespaceOverride != "" && r.PrivateRegistry == "" {
		d.warnf(path+".namespaceOverride", "has no effect without privateRegistry")
	}
}

// plainHTTP carries the old registry.plainHTTP over to the private registry's entry in auths.
func (d *decoder) plainHTTP(r *Registry) {
	const path = "spec.registry.plainHTTP"
	i := slices.IndexFunc(d.moves, func(m move) bool { return m.from == path })
	if i < 0 {
		return
	}
	var plain bool
	d.decode(d.moves[i].value, reflect.ValueOf(&plain).Elem(), place{path: path})
	name, _, _ := strings.Cut(r.PrivateRegistry, "/")
	if _, listed := r.Auths[r.PrivateRegistry]; listed {
		name = r.PrivateRegistry
	}
	switch to := "spec.registry.auths." + name + ".plainHTTP"; {
	case !plain:
	case name == "":
		d.warnf(path, "has no effect without privateRegistry; its place is now spec.registry.auths.NAME.plainHTTP")
	case d.stated[to]:
		d.warnf(path, "has no effect: it is the old name of %s, which is set too; remove it", to)
	default:
		d.warnf(path, "is now %s; the value is used", to)
		if r.Auths == nil {
			r.Auths = map[string]RegistryAuth{}
		}
		auth := r.Auths[name]
		auth.PlainHTTP = true
		r.Auths[name] = auth
	}
}

func (d *decoder) auths(auths map[string]RegistryAuth) {
	for _, name := range slices.Sorted(maps.Keys(auths)) {
		auth, path := auths[name], "spec.registry.auths."+name
		if (auth.CertFile == "") != (auth.KeyFile == "") && d.sound(path) {
			d.errorf(path, "has only one of certFile and keyFile; give both or neither")
		}
		auth.SkipTLSVerify = auth.SkipTLSVerify || auth.PlainHTTP
		auths[name] = auth
	}
}

func (d *decoder) hooks(c *Cluster) {
	d.scripts(c, "spec.system.preInstall", c.System.PreInstall)
	d.scripts(c, "spec.system.postClusterInstall", c.System.PostClusterInstall)
	d.scripts(c, "spec.system.postInstall", c.System.PostInstall)
	for i, addon := range c.Addons {
		d.scripts(c, item("spec.addons", i)+".preInstall", addon.PreInstall)
		d.scripts(c, item("spec.addons", i)+".postInstall", addon.PostInstall)
	}
}

func (d *decoder) scripts(c *Cluster, path string, scripts []Script) {
	for i := range scripts {
		s, path := &scripts[i], item(path, i)
		if !d.sound(path) {
			continue
		}
		if strings.TrimSpace(s.Bash) == "" {
			d.errorf(path+".bash", "is missing; give the commands to run")
		}
		if lower := strings.ToLower(s.Role); slices.Contains(builtInRoles, lower) || lower == RoleKubernetes {
			s.Role = canonicalRole(lower)
		} else if _, listed := c.RoleGroups[s.Role]; !listed && s.Role != "" && d.sound("spec.roleGroups") {
			d.errorf(path+".role", "%q is not in spec.roleGroups, so the script would run nowhere; name a role, or leave it out for all hosts", s.Role)
		}
	}
}

func (d *decoder) addons(addons []Addon) {
	seen := map[string]string{}
	for i, a := range addons {
		path := item("spec.addons", i)
		if !d.sound(path) {
			continue
		}
		switch chart := a.Sources.Chart; {
		case a.Name == "":
			d.errorf(path+".name", "is missing; give the add-on a name")
		case seen[a.Name] != "":
			d.errorf(path+".name", "%s is already the name of the add-on on line %d; give each its own", a.Name, d.line(seen[a.Name]))
		case chart.IsZero() && (chart.Repo != "" || chart.Version != "" || chart.ValuesFile != "" || len(chart.Values) > 0):
			d.errorf(path+".sources.chart.name", "is missing; name the chart")
		case chart.IsZero() && len(a.Sources.YAML.Path) == 0:
			d.errorf(path+".sources", "has nothing to install; give chart or yaml.path")
		case chart.Repo != "" && chart.Name == "":
			d.errorf(path+".sources.chart.name", "is needed with repo; name the chart")
		}
		seen[a.Name] = path
	}
}

func (d *decoder) manifest(m *Manifest) {
	m.Arches = slices.Compact(slices.Sorted(slices.Values(m.Arches)))
	for i := range m.KubernetesDistributions {
		k, path := &m.KubernetesDistributions[i], item("spec.kubernetesDistributions", i)
		switch {
		case !d.sound(path):
		case k.Version == "":
			d.errorf(path+".version", "is missing; give one such as %s", DefaultKubernetesVersion)
		default:
			k.Version = d.kubernetesVersion(path+".version", k.Version)
		}
	}
	for i := range m.Components.ContainerRuntimes {
		if path := item("spec.components.containerRuntimes", i); !d.stated[path+".type"] && d.sound(path) {
			d.errorf(path+".type", "is missing; set it to containerd")
		}
	}
	// A runtime that was warned about has no type.
	m.Components.ContainerRuntimes = slices.DeleteFunc(m.Components.ContainerRuntimes, func(r ContainerRuntime) bool { return r.Type == "" })
	d.auths(m.Registry.Auths)
}
