package artifact

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
)

func TestNeeds(t *testing.T) {
	const (
		node   = "kubeadm kubelet containerd containerd-shim-runc-v2 ctr runc host-local loopback portmap pause:3.10.1 "
		master = "etcdctl kubectl kube-apiserver:v1.34.3 kube-controller-manager:v1.34.3 kube-scheduler:v1.34.3 "
	)
	full := config.Cluster{
		Kubernetes:   config.Kubernetes{NodeLocalDNS: true},
		Etcd:         config.Etcd{Type: config.EtcdKubeadm},
		Network:      config.Network{Plugin: config.PluginBridge},
		LoadBalancer: config.LoadBalancer{Type: config.LoadBalancerMetalLB},
	}
	lean := config.Cluster{
		Kubernetes: config.Kubernetes{DisableKubeProxy: true},
		Etcd:       config.Etcd{Type: config.EtcdExternal},
		Network:    config.Network{Plugin: config.PluginNone},
	}
	balanced, floating := lean, lean
	balanced.Etcd.Type, balanced.Endpoint.Mode = config.EtcdKubeKey, config.EndpointHAProxy
	floating.Endpoint.Mode = config.EndpointKubeVIP
	pinned := lean
	pinned.LoadBalancer = config.LoadBalancer{Type: config.LoadBalancerMetalLB, Version: "0.16.1"}

	for name, c := range map[string]struct {
		cluster            config.Cluster
		role               string
		node, dns, metalLB string
	}{
		"worker": {full, config.RoleWorker, node + "bridge kube-proxy:v1.34.3",
			"coredns:v1.12.1 k8s-dns-node-cache:1.26.8", "controller:v0.15.2 speaker:v0.15.2"},
		"control plane": {full, config.RoleControlPlane, node + master + "bridge kube-proxy:v1.34.3 etcd:3.6.5-0 etcdutl",
			"coredns:v1.12.1 k8s-dns-node-cache:1.26.8", "controller:v0.15.2 speaker:v0.15.2 helm metallb"},
		"everything off":   {lean, config.RoleControlPlane, node + master, "coredns:v1.12.1", ""},
		"the file's chart": {pinned, config.RoleWorker, node, "coredns:v1.12.1", "controller:v0.16.1 speaker:v0.16.1"},
		"etcd alone":       {balanced, config.RoleEtcd, "etcd etcdctl etcdutl", "", ""},
		"haproxy":          {balanced, config.RoleWorker, node + "haproxy:" + defaultHAProxy, "coredns:v1.12.1", ""},
		"kube-vip":         {floating, config.RoleControlPlane, node + master + "kube-vip:" + defaultKubeVIP, "coredns:v1.12.1", ""},
		"not a node":       {full, config.RoleRegistry, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[Part][]string{}
			for _, item := range Needs(&c.cluster, sampleVersions, config.Host{Roles: []string{c.role}}, "arm64") {
				got[item.Part] = append(got[item.Part], path.Base(item.Name))
				if (item.Arch == "arm64") == (item.Kind == KindChart) || (item.Version == "") != (item.Kind == KindImage) {
					t.Errorf("%#v has the wrong architecture or version", item)
				}
			}
			for part, want := range map[Part]string{Node: c.node, DNS: c.dns, MetalLB: c.metalLB} {
				slices.Sort(got[part])
				if !slices.Equal(got[part], slices.Sorted(strings.FieldsSeq(want))) {
					t.Errorf("%s needs %v, want %s", part, got[part], want)
				}
			}
		})
	}
}
