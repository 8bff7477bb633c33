package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/addons"
	"github.com/kubekeel/kubekeel/modules/certs"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/containerd"
	"github.com/kubekeel/kubekeel/modules/controlplane"
	"github.com/kubekeel/kubekeel/modules/dns"
	"github.com/kubekeel/kubekeel/modules/endpoint"
	"github.com/kubekeel/kubekeel/modules/etcd"
	"github.com/kubekeel/kubekeel/modules/hooks"
	"github.com/kubekeel/kubekeel/modules/hostos"
	"github.com/kubekeel/kubekeel/modules/images"
	"github.com/kubekeel/kubekeel/modules/join"
	"github.com/kubekeel/kubekeel/modules/kubelet"
	"github.com/kubekeel/kubekeel/modules/metallb"
	"github.com/kubekeel/kubekeel/modules/network"
	"github.com/kubekeel/kubekeel/modules/nodes"
	"github.com/kubekeel/kubekeel/modules/packages"
	"github.com/kubekeel/kubekeel/modules/preflight"
	"github.com/kubekeel/kubekeel/modules/registry"
	"github.com/kubekeel/kubekeel/modules/storage"
)

// CreateCluster makes the hosts match the file.
func CreateCluster(s *cluster.State) pipeline.Pipeline {
	checks := preflight.New(s)
	modules := create(s, checks.Guard(cluster.Survey(s, cluster.NewOrOurs, mend(s)...)), checks)
	return pipeline.Pipeline{Name: "create cluster", Modules: last(modules, hooks.PostInstall(s.Cluster))}
}

func create(s *cluster.State, survey pipeline.Module, checks *preflight.Checks) []pipeline.Module {
	clusterDNS, balancer := dns.New(s), metallb.New(s)
	balancer.AppliesProxyMode = true
	podsRun, addonsFollow := addonOrder(s)
	return []pipeline.Module{
		// These only look. Whatever can refuse comes before "claim", and is part of [Precheck].
		survey,
		after(checks.Module(), "survey"),
		after(join.Check(s), "survey"),
		after(etcd.Check(s), "survey"),
		after(balancer.Check(), "survey"),
		after(cluster.Supply(s), "preflight", "metallb-check"),
		after(clusterDNS.Check(), "survey"),
		after(packages.Check(s), "artifact"),
		after(addons.Check(s), "artifact"),
		after(registry.Check(s), "artifact"),
		after(hostos.Claim(s), "names", "etcd-check", "packages-check", "dns-check", "addons-check", "push-check"),
		after(preInstall(s), "claim"),
		after(packages.Install(s), "pre-install"),
		after(prepareOS(s, checks), "packages"),
		after(registry.Push(s), "os"),

		after(containerd.Module(s, cluster.MasterGroup), "pre-install"),
		after(kubelet.Module(s, cluster.MasterGroup), "pre-install"),
		after(images.Core(s, cluster.MasterGroup), "containerd", "push"),
		after(etcd.Install(s), "pre-install"),
		after(etcd.Module(s), "etcd-install", "os"),
		after(etcd.Reconfigure(s), "etcd"),
		after(endpoint.Seed(s), "pre-install"),
		after(controlplane.Init(s), "etcd-settings", "kubelet", "images", "vip"),
		after(controlplane.Settings(s), "init"),
		after(join.Masters(s), "settings"),
		after(etcd.Backups(s), "init"),

		// The workers are supplied while the control plane starts.
		after(containerd.Module(s, cluster.WorkerGroup), "kubelet", "images"),
		after(kubelet.Module(s, cluster.WorkerGroup), "kubelet", "images"),
		after(images.Core(s, cluster.WorkerGroup), "containerd-workers"),
		after(images.Rest(s), "images-workers"),
		after(join.Workers(s), "join-control-planes", "kubelet-workers", "images-workers"),
		after(endpoint.Switch(s), "join"),
		after(controlplane.Kubelets(s), "endpoint"),
		after(certs.Timer(s), "join-control-planes"),

		after(nodes.Labels(s), "join"),
		after(network.Bridge(s), "join"),
		after(endpoint.Service(s), "kubelet-settings"),
		after(network.Plugin(s), "kube-proxy", "images-addons"),
		after(nodes.Ready(s), "bridge", "network"),
		after(controlplane.Kubeconfig(s), "labels", "nodes", "images-addons"),
		after(clusterDNS.Cache(), "settings", "images-addons"),
		after(clusterDNS.CoreDNS(), "settings"),
		after(clusterDNS.Switch(), podsRun),
		after(balancer.Setup(), "settings"),
		after(balancer.Module(), podsRun),
		after(storage.Module(s), "nodes"),
		after(hooks.PostClusterInstall(s.Cluster), "kubeconfig"),
		after(addons.Module(s), append(addonsFollow, "post-cluster-install")...),
	}
}
