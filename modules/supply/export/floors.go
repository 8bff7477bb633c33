package export

import (
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// floor is the oldest release of a component that kk can drive.
type floor struct {
	// key is under a Manifest's components.
	key, oldest, reason string
}

var (
	containerdFloor = floor{"containerRuntimes[]", "v2.0.0", "older ones cannot read kk's configuration"}
	runcFloor       = floor{"runc", "v1.1.0", "older ones cannot tell containerd their features, and are not published for arm64"}
	cniFloor        = floor{"cni", "v1.0.0", "older ones refuse kk's network configuration, whose cniVersion is 1.0.0"}
	etcdFloor       = floor{"etcd", "v3.5.11", "older ones lack /livez and /readyz, which kubeadm probes"}
	helmFloor       = floor{"helm", "v3.16.0", "older ones lack --hide-notes"}
	registryFloor   = floor{"docker-registry", "v2.8.2", "one request can exhaust an older one's memory (CVE-2023-2253)"}
	metalLBFloor    = floor{"metallb", "v0.13.2", "older charts have no IPAddressPool"}
	calicoFloor     = floor{"calico", "v3.24.0", "older ones lack the manifest that kk installs"}
	flannelFloor    = floor{"flannel", "v0.21.0", "older ones lack the manifest that kk installs"}
	ciliumFloor     = floor{"cilium", "v1.14.0", "older charts do not take kubeProxyReplacement: true"}
)

// objection says why a version cannot be used, or is empty. A suffix, such as
// etcd's -0 or a candidate's -rc.1, plays no part.
func (f floor) objection(stated string) string {
	number, _, _ := strings.Cut(stated, "-")
	version, err := config.ParseVersion(number)
	if err != nil {
		return fmt.Sprintf("kk needs all three numbers of a release from %s on", f.oldest)
	}
	oldest, _ := config.ParseVersion(f.oldest) // a test reads each
	if version.Compare(oldest) < 0 {
		return fmt.Sprintf("kk needs %s or later: %s", f.oldest, f.reason)
	}
	return ""
}

// withComponents applies the versions that a Manifest states. One below its
// floor gives way to kk's own, since KubeKey wrote such versions into Manifests
// unasked.
func withComponents(v artifact.Versions, c config.Components, warn func(string)) artifact.Versions {
	set := func(field *string, prefix, stated string, f floor) {
		if stated == "" {
			return
		}
		if objection := f.objection(stated); objection != "" {
			warn(fmt.Sprintf("components.%s.version is %s, and %s; kk takes %s instead. Remove the version, or raise it.", f.key, stated, objection, *field))
			return
		}
		*field = prefix + strings.TrimLeft(stated, "vV")
	}
	for _, runtime := range c.ContainerRuntimes {
		set(&v.Containerd, "v", runtime.Version, containerdFloor)
	}
	set(&v.Runc, "v", c.Runc.Version, runcFloor)
	set(&v.CNI, "v", c.CNI.Version, cniFloor)
	set(&v.Etcd, "", c.Etcd.Version, etcdFloor)
	set(&v.Helm, "v", c.Helm.Version, helmFloor)
	set(&v.Registry, "v", c.DockerRegistry.Version, registryFloor)
	set(&v.MetalLB, "", c.MetalLB.Version, metalLBFloor)
	set(&v.Calico, "v", c.Calico.Version, calicoFloor)
	set(&v.Flannel, "v", c.Flannel.Version, flannelFloor)
	set(&v.Cilium, "", c.Cilium.Version, ciliumFloor)
	if !strings.Contains(v.Etcd, "-") {
		v.Etcd += "-0"
	}
	return v
}
