package artifact

import (
	"cmp"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// The tags that go with every Kubernetes release, unless [Versions] has others.
const (
	defaultHAProxy = "3.2.9-alpine"
	defaultKubeVIP = "v1.2.3"
)

// HAProxyImage returns the image of the workers' balancer.
func (v Versions) HAProxyImage() string {
	return "docker.io/library/haproxy:" + cmp.Or(v.HAProxy, defaultHAProxy)
}

// KubeVIPImage returns the image of kube-vip.
func (v Versions) KubeVIPImage() string {
	return "ghcr.io/kube-vip/kube-vip:" + cmp.Or(v.KubeVIP, defaultKubeVIP)
}

// EtcdRelease returns the version of etcd's programs: v3.6.5 for the tag 3.6.5-0.
func (v Versions) EtcdRelease() string {
	release, _, _ := strings.Cut(v.Etcd, "-")
	return "v" + release
}

// etcdNeeds lists etcd's programs. Whoever runs etcd, kk checks it, changes its
// members and saves it with those on the host.
func etcdNeeds(c *config.Cluster, v Versions, h config.Host, arch string) []Item {
	var names []string
	switch controlPlane := h.Has(config.RoleControlPlane); {
	case c.Etcd.Type == config.EtcdKubeKey && h.Has(config.RoleEtcd):
		names = []string{"etcd", "etcdctl", "etcdutl"}
	case c.Etcd.Type == config.EtcdKubeadm && controlPlane:
		names = []string{"etcdctl", "etcdutl"}
	case c.Etcd.Type == config.EtcdExternal && controlPlane:
		names = []string{"etcdctl"}
	}
	var items []Item
	for _, name := range names {
		items = append(items, Item{Kind: KindProgram, Name: name, Version: v.EtcdRelease(), Arch: arch, Part: Node})
	}
	return items
}

// endpointImages lists what a node runs to reach, or to offer, the API.
func endpointImages(c *config.Cluster, v Versions, h config.Host) []string {
	switch controlPlane := h.Has(config.RoleControlPlane); {
	case c.Endpoint.Mode == config.EndpointHAProxy && !controlPlane:
		return []string{v.HAProxyImage()}
	case c.Endpoint.Mode == config.EndpointKubeVIP && controlPlane:
		return []string{v.KubeVIPImage()}
	}
	return nil
}
