package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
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
	"github.com/kubekeel/kubekeel/modules/leave"
	"github.com/kubekeel/kubekeel/modules/metallb"
	"github.com/kubekeel/kubekeel/modules/network"
	"github.com/kubekeel/kubekeel/modules/nodes"
	"github.com/kubekeel/kubekeel/modules/packages"
	"github.com/kubekeel/kubekeel/modules/preflight"
	"github.com/kubekeel/kubekeel/modules/registry"
	"github.com/kubekeel/kubekeel/modules/reset"
	"github.com/kubekeel/kubekeel/runtime"
)

// AddNodes joins the file's new hosts, and changes on the others only what must follow.
func AddNodes(s *cluster.State) pipeline.Pipeline {
	s.KeepsSettings = true
	checks, clusterDNS, balancer := preflight.New(s), dns.New(s), metallb.New(s)
	survey := checks.Guard(cluster.Survey(s, cluster.Ours, mend(s)...))
	survey.Tasks = append(survey.Tasks, join.Reachable(s))
	fresh := func(m pipeline.Module) pipeline.Module { return only(m, s.IsNew) }
	return pipeline.Pipeline{Name: "add nodes", SkipUnreachable: true, Modules: last([]pipeline.Module{
		survey,
		after(checks.Module(), "survey"),
		after(join.Check(s), "survey"),
		after(etcd.Check(s), "survey"),
		after(balancer.Check(), "survey"),
		after(clusterDNS.Check(), "survey"),
		after(cluster.Supply(s), "preflight", "metallb-check"),
		after(fresh(packages.Check(s)), "artifact"),
		after(registry.Check(s), "artifact"),
		after(hostos.Claim(s), "names", "etcd-check", "packages-check", "dns-check", "push-check"),
		after(fresh(preInstall(s)), "claim"),
		after(fresh(packages.Install(s)), "pre-install"),
		after(hostos.Peers(s), "claim"),
		after(fresh(prepareOS(s, checks)), "packages", "peers"),
		after(registry.Push(s), "os"),

		after(fresh(containerd.Module(s, cluster.NodeGroup)), "pre-install"),
		after(fresh(kubelet.Module(s, cluster.NodeGroup)), "pre-install"),
		after(images.Core(s, cluster.NodeGroup), "containerd", "push"),
		after(images.Rest(s), "images"),
		after(pipeline.Module{Name: "helm", Tasks: []task.Task{s.InstallHelm(cluster.Masters)}}, "images"),
		after(etcd.Install(s), "pre-install"),
		after(etcd.Module(s), "etcd-install", "os"),
		after(fresh(etcd.Backups(s)), "etcd"),
		after(fresh(controlplane.Init(s)), "etcd"),
		after(controlplane.Settings(s), "init"),
		after(join.Masters(s), "settings", "kubelet", "images"),
		after(join.Workers(s), "join-control-planes"),
		after(endpoint.Switch(s), "join"),
		after(nodes.Labels(s), "endpoint"),
		after(network.Bridge(s), "endpoint"),
		after(nodes.Ready(s), "bridge", "images-addons"),
		after(fresh(clusterDNS.Lookup()), "nodes"),
		after(certs.Timer(s), "join"),
		after(controlplane.Kubeconfig(s), "labels", "nodes"),
	}, fresh(hooks.PostInstall(s.Cluster)))}
}

// DeleteNodes takes hosts out of the cluster, and wipes those that answer.
func DeleteNodes(s *cluster.State, names []string, drain nodes.Evict) pipeline.Pipeline {
	d := leave.New(s, names, drain)
	others := func(m pipeline.Module) pipeline.Module {
		return only(m, func(h *runtime.Host) bool { return s.IsMember(h) && !s.Leaves(h.Name) })
	}
	// Halfway through an upgrade, the stored settings fit no control plane for sure.
	whole := func(h *runtime.Host) bool { return s.UpgradeBegun(h.Runtime()) == "" }
	return pipeline.Pipeline{Name: "delete node", SkipUnreachable: true, Modules: inOrder(
		cluster.Survey(s, cluster.Upgradable, mend(s)...),
		d.Check(),
		d.Drain(),
		others(endpoint.Switch(s)),
		only(controlplane.Settings(s), whole),
		d.Etcd(),
		reset.Module(s, d.Hosts),
		d.Forget(),
		others(hostos.Peers(s)),
		others(network.Bridge(s)),
		others(controlplane.Kubeconfig(s)),
	)}
}
