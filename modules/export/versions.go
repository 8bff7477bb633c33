package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// defaults are the versions that do not depend on the Kubernetes release.
var defaults = artifact.Versions{
	Containerd: "v2.3.4",
	Runc:       "v1.4.3",
	CNI:        "v1.9.1",
	Helm:       "v4.2.4",
	NodeCache:  "1.26.8",
	MetalLB:    "0.16.1",
	Registry:   "v3.1.1",
	Calico:     artifact.DefaultCalico,
	Flannel:    artifact.DefaultFlannel,
	Cilium:     artifact.DefaultCilium,
	LocalPath:  artifact.DefaultLocalPath,
}

// minors holds kubeadm's pause and CoreDNS for each minor. etcd is kubeadm's
// line, at a patch from which etcd allows the upgrade to the next.
var minors = []struct {
	minor                int
	pause, coreDNS, etcd string
}{
	{31, "3.10", "v1.11.3", "3.5.32-0"},
	{32, "3.10", "v1.11.3", "3.5.32-0"},
	{33, "3.10", "v1.12.0", "3.5.32-0"},
	{34, "3.10.1", "v1.12.1", "3.6.11-0"},
	{35, "3.10.1", "v1.13.1", "3.6.11-0"},
	{36, "3.10.2", "v1.14.2", "3.6.11-0"},
	{37, "3.10.2", "v1.14.6", "3.7.0-0"},
}

// DefaultVersions returns what goes with a Kubernetes release. A minor newer
// than kk knows gets the newest known set, and a warning.
func DefaultVersions(kubernetes string, warn func(string)) (artifact.Versions, error) {
	release, err := config.ParseVersion(cmp.Or(kubernetes, config.DefaultKubernetesVersion))
	if err != nil {
		return artifact.Versions{}, err
	}
	first, last := minors[0].minor, minors[len(minors)-1].minor
	if release.Major() != 1 || release.Minor() < first {
		return artifact.Versions{}, fmt.Errorf("kk does not install Kubernetes %s\n  Choose v1.%d.0 or a later v1 release.", release, first)
	}
	if release.Minor() > last {
		warn(fmt.Sprintf("Kubernetes %s is newer than this kk knows; it gets the etcd, CoreDNS and pause of 1.%d", release, last))
	}
	m, v := minors[min(release.Minor(), last)-first], defaults
	v.Kubernetes, v.Pause, v.CoreDNS, v.Etcd = release.String(), m.pause, m.coreDNS, m.etcd
	return v, nil
}

// withComponents applies the versions that a Manifest states.
func withComponents(v artifact.Versions, c config.Components, warn func(string)) artifact.Versions {
	set := func(field *string, prefix, stated string) {
		if stated != "" {
			*field = prefix + strings.TrimPrefix(stated, "v")
		}
	}
	set(&v.CNI, "v", c.CNI.Version)
	set(&v.Runc, "v", c.Runc.Version)
	set(&v.MetalLB, "", c.MetalLB.Version)
	set(&v.Calico, "v", c.Calico.Version)
	set(&v.Flannel, "v", c.Flannel.Version)
	set(&v.Cilium, "", c.Cilium.Version)
	set(&v.Etcd, "", c.Etcd.Version)
	if !strings.Contains(v.Etcd, "-") {
		v.Etcd += "-0"
	}

	// KubeKey's Manifests name releases that kk cannot drive, and a registry "2" of its own.
	setFrom := func(field *string, name, stated, oldest string) {
		version, err := config.ParseVersion(stated)
		floor, _ := config.ParseVersion(oldest)
		if stated != "" && (err != nil || version.Compare(floor) < 0) {
			warn(fmt.Sprintf("components.%s.version is %s, and kk needs a release from %s on; bundling %s", name, stated, oldest, *field))
			return
		}
		set(field, "v", stated)
	}
	for _, runtime := range c.ContainerRuntimes {
		setFrom(&v.Containerd, "containerRuntimes[]", runtime.Version, "v2.0.0")
	}
	setFrom(&v.Helm, "helm", c.Helm.Version, "v3.16.0")
	setFrom(&v.Registry, "docker-registry", c.DockerRegistry.Version, "v2.8.2")
	return v
}
