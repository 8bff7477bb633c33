package controlplane

import (
	"net"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

type initSettings struct {
	nodes.Registration
	Address string
	Port    int
	NoProxy bool
	Patches string
}

func initData(spec cluster.Spec, h config.Host) initSettings {
	return initSettings{nodes.Register(&spec.Cluster, h), h.InternalAddress.String(), spec.APIPort(), spec.Kubernetes.DisableKubeProxy, spec.Patches(h)}
}

type clusterSettings struct {
	Name, Version, Endpoint, Repository                       string
	DNSDomain, Pods, Services                                 string
	CoreDNS                                                   image
	Etcd                                                      etcdSettings
	APIServerArgs, ControllerManagerArgs, SchedulerArgs       []config.Arg
	APIServerMounts, ControllerManagerMounts, SchedulerMounts []mount
	NoProxy, Audit                                            bool
}

type etcdSettings struct {
	Image    image
	DataDir  string
	Args     []config.Arg
	Env      []config.EnvVar
	External *config.ExternalEtcd
}

func etcdData(want plan.Cluster) etcdSettings {
	args, env := etcd.ForKubeadm(want.Etcd)
	return etcdSettings{splitImage(want.EtcdImage()), want.Etcd.DataDir, args, env, want.EtcdKind().ForAPIServer(want.EtcdEndpoints())}
}

// image is a reference as kubeadm takes it: without the image's own name.
type image struct{ Repository, Tag string }

func splitImage(name string) image {
	repository, last := path.Split(name)
	_, tag, _ := strings.Cut(last, ":")
	return image{strings.TrimSuffix(repository, "/"), tag}
}

// coreDNSImage is none while DNS is not kk's.
func coreDNSImage(want plan.Cluster) image {
	if want.AsAdopted {
		return image{}
	}
	return splitImage(want.Registry.Rename(want.Versions.CoreDNSImage()))
}

func clusterData(want plan.Cluster) clusterSettings {
	k := want.Kubernetes
	return clusterSettings{
		Name: k.ClusterName, Version: want.Versions.Kubernetes, Endpoint: want.EndpointName(),
		Repository: splitImage(want.KubernetesImage("kube-apiserver")).Repository,
		DNSDomain:  k.DNSDomain, Pods: cluster.JoinPrefixes(want.Network.PodCIDRs), Services: cluster.JoinPrefixes(want.Network.ServiceCIDRs),
		CoreDNS: coreDNSImage(want),
		Etcd:    etcdData(want),
		NoProxy: k.DisableKubeProxy, Audit: audits(want),
		APIServerArgs:         override(apiServerArgs(want), k.APIServerArgs),
		ControllerManagerArgs: override(controllerManagerArgs(want), k.ControllerManagerArgs),
		SchedulerArgs:         override(componentArgs(want), k.SchedulerArgs),

		APIServerMounts:         mounts(want, "kube-apiserver", slices.Concat(k.APIServerArgs, encryptionArgs(want))),
		ControllerManagerMounts: mounts(want, "kube-controller-manager", k.ControllerManagerArgs),
		SchedulerMounts:         mounts(want, "kube-scheduler", k.SchedulerArgs),
	}
}

// sans lists every name under which someone may reach an API server.
func sans(want plan.Cluster, rt *runtime.Runtime) []string {
	names := append([]string{"localhost", "127.0.0.1", want.Endpoint.Domain}, want.Kubernetes.APIServerCertExtraSANs...)
	if want.Endpoint.Address.IsValid() {
		names = append(names, want.Endpoint.Address.String())
	}
	for _, h := range slices.DeleteFunc(rt.Role(config.RoleControlPlane), func(h *runtime.Host) bool { return want.Leaves(h.Name) }) {
		names = append(names, h.Name, h.Name+"."+want.Kubernetes.ClusterName, h.InternalAddress.String())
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
func certificateNames(want plan.Cluster, h *runtime.Host) []string {
	return append(sans(want, h.Runtime()), want.ServiceAddress(1).String(),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc."+want.Kubernetes.DNSDomain)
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
	AllowCgroupV1, CIS    bool
	Ciphers               []string
}

func kubeletData(want plan.Cluster) kubeletSettings {
	k := want.Kubernetes
	data := kubeletSettings{
		Socket: k.ContainerRuntimeEndpoint, DNSDomain: k.DNSDomain,
		MaxPods: k.MaxPods, PodPidsLimit: k.PodPidsLimit, FeatureGates: k.FeatureGates,
		// Nodes that join later share this config, so it does not depend on today's hosts.
		AllowCgroupV1: want.DeprecatesCgroupV1(), CIS: want.IsCIS(),
	}
	if want.Hardened {
		data.Ciphers = strongCiphers
	}
	return data
}

type proxySettings struct {
	Mode                                   config.ProxyMode
	Pods                                   string
	MasqueradeAll, Unprivileged, DualStack bool
}

func proxyData(want plan.Cluster) proxySettings {
	unprivileged := slices.ContainsFunc(want.HostsWith(config.RoleKubernetes), func(h config.Host) bool { return want.Found.Host(h.Name).Unprivileged })
	return proxySettings{want.ProxyMode, cluster.JoinPrefixes(want.Network.PodCIDRs), want.Kubernetes.MasqueradeAll, unprivileged, len(want.Network.PodCIDRs) > 1}
}

// Component is one of the control plane's, with its flags.
type Component struct {
	Name string
	// Key is the file's for it, and Own the flags there. All has kk's too.
	Key      string
	Own, All []config.Arg
}

// Components returns the API server, the controller manager and the scheduler.
func Components(want plan.Cluster) []Component {
	k, data := want.Kubernetes, clusterData(want)
	return []Component{
		{"kube-apiserver", "kubernetes.apiserverArgs", k.APIServerArgs, data.APIServerArgs},
		{"kube-controller-manager", "kubernetes.controllerManagerArgs", k.ControllerManagerArgs, data.ControllerManagerArgs},
		{"kube-scheduler", "kubernetes.schedulerArgs", k.SchedulerArgs, data.SchedulerArgs},
	}
}
