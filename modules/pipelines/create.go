package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/addons"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/containerd"
	"github.com/kubekeel/kubekeel/modules/controlplane"
	"github.com/kubekeel/kubekeel/modules/dns"
	"github.com/kubekeel/kubekeel/modules/etcd"
	"github.com/kubekeel/kubekeel/modules/hostos"
	"github.com/kubekeel/kubekeel/modules/images"
	"github.com/kubekeel/kubekeel/modules/join"
	"github.com/kubekeel/kubekeel/modules/kubelet"
	"github.com/kubekeel/kubekeel/modules/metallb"
	"github.com/kubekeel/kubekeel/modules/network"
	"github.com/kubekeel/kubekeel/modules/nodes"
	"github.com/kubekeel/kubekeel/modules/packages"
	"github.com/kubekeel/kubekeel/modules/registry"
	"github.com/kubekeel/kubekeel/modules/storage"
)

// CreateCluster makes the hosts match the file.
func CreateCluster(s *cluster.State) pipeline.Pipeline {
	clusterDNS, balancer := dns.New(s), metallb.New(s)
	balancer.AppliesProxyMode = true
	podsRun, addonsFollow := addonOrder(s)
	return pipeline.Pipeline{Name: "create cluster", Modules: []pipeline.Module{
		// These only look. Whatever can refuse comes before "claim".
		cluster.Survey(s, cluster.NewOrOurs, etcd.Resume(s)),
		after(join.Check(s), "survey"),
		after(etcd.Check(s), "survey"),
		after(balancer.Check(), "survey"),
		after(cluster.Supply(s), "metallb-check"),
		after(clusterDNS.Check(), "survey"),
		after(packages.Check(s), "artifact"),
		after(addons.Check(s), "artifact"),

		after(hostos.Claim(s), "names", "etcd-check", "packages-check", "dns-check", "addons-check"),
		after(packages.Install(s), "claim"),
		after(hostos.Module(s), "packages"),
		after(registry.Push(s), "os"),
		after(containerd.Module(s, cluster.MasterGroup), "claim"),
		after(kubelet.Module(s, cluster.MasterGroup), "claim"),
		after(images.Core(s, cluster.MasterGroup), "containerd", "push"),
		after(etcd.Install(s), "claim"),
		after(etcd.Module(s), "etcd-install", "os"),
		after(etcd.Reconfigure(s), "etcd"),
		after(controlplane.Init(s), "etcd-settings", "kubelet", "images"),
		after(etcd.Backups(s, task.AllHosts), "init"),

		// The workers are supplied while the control plane starts.
		after(containerd.Module(s, cluster.WorkerGroup), "kubelet", "images"),
		after(kubelet.Module(s, cluster.WorkerGroup), "kubelet", "images"),
		after(images.Core(s, cluster.WorkerGroup), "containerd-workers"),
		after(images.Rest(s), "images-workers"),
		after(join.Workers(s), "init", "kubelet-workers", "images-workers"),

		after(nodes.Labels(s), "join"),
		after(network.Bridge(s), "join"),
		after(network.Plugin(s), "join", "images-addons"),
		after(nodes.Ready(s), "bridge", "network"),
		after(controlplane.Kubeconfig(s), "labels", "nodes", "images-addons"),

		after(clusterDNS.Cache(), "join", "images-addons"),
		after(clusterDNS.CoreDNS(), "nodes", "images-addons"),
		after(clusterDNS.Switch(), podsRun),
		after(balancer.Module(), podsRun),
		after(storage.Module(s), "nodes"),
		after(addons.Module(s), addonsFollow...),
	}}
}
