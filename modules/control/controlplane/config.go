package controlplane

import (
	"net"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

type initSettings struct {
	nodes.Registration
	Address string
	Port    int
	NoProxy bool
}

func initData(s *cluster.State, h config.Host) initSettings {
	return initSettings{nodes.Register(s.Cluster, h), h.InternalAddress.String(), s.APIPort(), s.Kubernetes.DisableKubeProxy}
}

type clusterSettings struct {
	Name, Version, Endpoint, Repository                 string
	DNSDomain, Pods, Services                           string
	CoreDNS                                             image
	Etcd                                                etcdSettings
	APIServerArgs, ControllerManagerArgs, SchedulerArgs []config.Arg
	NoProxy, Audit                                      bool
}

type etcdSettings struct {
	Image    image
	DataDir  string
	Args     []config.Arg
	Env      []config.EnvVar
	External *config.ExternalEtcd
}

func etcdData(s *cluster.State) etcdSettings {
	args, env := etcd.ForKubeadm(s.Etcd)
	return etcdSettings{splitImage(s, s.Versions.EtcdImage()), s.Etcd.DataDir, args, env, etcd.ForAPIServer(s)}
}

// image is a reference as kubeadm takes it: without the image's own name.
type image struct{ Repository, Tag string }

func splitImage(s *cluster.State, name string) image {
	repository, last := path.Split(s.Registry.Rename(name))
	_, tag, _ := strings.Cut(last, ":")
	return image{strings.TrimSuffix(repository, "/"), tag}
}

func clusterData(s *cluster.State) clusterSettings {
	k := s.Kubernetes
	return clusterSettings{
		Name: k.ClusterName, Version: s.Versions.Kubernetes, Endpoint: s.EndpointName(),
		Repository: splitImage(s, s.Versions.KubernetesImage("kube-apiserver")).Repository,
		DNSDomain:  k.DNSDomain, Pods: cluster.JoinPrefixes(s.Network.PodCIDRs), Services: cluster.JoinPrefixes(s.Network.ServiceCIDRs),
		CoreDNS: splitImage(s, s.Versions.CoreDNSImage()),
		Etcd:    etcdData(s),
		NoProxy: k.DisableKubeProxy, Audit: audits(s),
		APIServerArgs:         override(apiServerArgs(s), k.APIServerArgs),
		ControllerManagerArgs: override(controllerManagerArgs(s), k.ControllerManagerArgs),
		SchedulerArgs:         override(componentArgs(s), k.SchedulerArgs),
	}
}

// sans lists every name under which someone may reach an API server.
func sans(s *cluster.State, rt *runtime.Runtime) []string {
	names := append([]string{"localhost", "127.0.0.1", s.Endpoint.Domain}, s.Kubernetes.APIServerCertExtraSANs...)
	if s.Endpoint.Address.IsValid() {
		names = append(names, s.Endpoint.Address.String())
	}
	for _, h := range slices.DeleteFunc(rt.Role(config.RoleControlPlane), func(h *runtime.Host) bool { return s.Leaves(h.Name) }) {
		names = append(names, h.Name, h.Name+"."+s.Kubernetes.ClusterName, h.InternalAddress.String())
		if h.InternalAddressIPv6.IsValid() {
			names = append(names, h.InternalAddressIPv6.String())
		}
		if address := sshAddress(h); address != "" {
			names = append(names, address)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// certificateNames adds those that kubeadm does.
func certificateNames(s *cluster.State, h *runtime.Host) []string {
	return append(sans(s, h.Runtime()), s.ServiceAddress(1).String(),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc."+s.Kubernetes.DNSDomain)
}

// sshAddress is where the workstation reaches h, if a certificate can name that.
func sshAddress(h *runtime.Host) string {
	address := h.Address
	if conn := h.Conn(); conn != nil && conn.Address() != "" {
		address = conn.Address()
	}
	address = strings.ToLower(address)
	if net.ParseIP(address) == nil && strings.Trim(address, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" {
		return ""
	}
	return address
}

type kubeletSettings struct {
	Socket, DNSDomain     string
	MaxPods, PodPidsLimit int
	FeatureGates          map[string]bool
	AllowCgroupV1         bool
	Ciphers               []string
}

func kubeletData(s *cluster.State) kubeletSettings {
	k := s.Kubernetes
	data := kubeletSettings{
		Socket: k.ContainerRuntimeEndpoint, DNSDomain: k.DNSDomain,
		MaxPods: k.MaxPods, PodPidsLimit: k.PodPidsLimit, FeatureGates: k.FeatureGates,
		// Nodes that join later share this config, so it does not depend on today's hosts.
		AllowCgroupV1: s.DeprecatesCgroupV1(),
	}
	if s.Hardened {
		data.Ciphers = strongCiphers
	}
	return data
}

type proxySettings struct {
	Mode                                   config.ProxyMode
	Pods                                   string
	MasqueradeAll, Unprivileged, DualStack bool
}

func proxyData(s *cluster.State, rt *runtime.Runtime) proxySettings {
	unprivileged := slices.ContainsFunc(rt.Role(config.RoleControlPlane), func(h *runtime.Host) bool { return s.Host(h).Unprivileged })
	return proxySettings{s.ProxyMode, cluster.JoinPrefixes(s.Network.PodCIDRs), s.Kubernetes.MasqueradeAll, unprivileged, len(s.Network.PodCIDRs) > 1}
}
