package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/services/addons"
	"github.com/kubekeel/kubekeel/modules/services/network"
	"github.com/kubekeel/kubekeel/modules/services/storage"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// CreateCluster makes the hosts match the file.
func CreateCluster(s *cluster.State) (*operation.Operation, error) {
	in := newInstall("create cluster", s, preflight.New(s))
	in.balancer.AppliesProxyMode = true
	in.Check(addons.Check(s), in.checkAll(surveyAndMend(s, cluster.NewOrOurs)))

	hooked, prepared, pushed := in.prepareHosts(in.Record(hostos.Claim(s)))
	masters := in.supply(cluster.MasterGroup, []operation.Change{hooked}, pushed)
	api := in.startControlPlane(hooked, prepared, masters)
	// The workers are supplied while the control plane starts.
	workers := in.supply(cluster.WorkerGroup, masters.all())
	pods := in.Change(images.Rest(s), workers.images)
	joined := in.Change(join.Workers(s), append(workers.all(), api.joined)...)
	in.startServices(api.settings, joined, pods)
	in.Last(hooks.PostInstall(s.Cluster))
	return in.Operation, nil
}

// supplied is a group of nodes that has what kubeadm needs.
type supplied struct{ kubelet, images operation.Change }

func (s supplied) all() []operation.Change { return []operation.Change{s.kubelet, s.images} }

func (in *install) supply(g cluster.Group, after []operation.Change, imagesAfter ...operation.Change) supplied {
	running := in.Change(limit(containerd.Module(in.s, g), in.hosts), after...)
	return supplied{
		kubelet: in.Change(limit(kubelet.Module(in.s, g), in.hosts), after...),
		images:  in.Change(images.Core(in.s, g), append(imagesAfter, running)...),
	}
}

// controlPlane is an API that answers with the file's settings, and then on all its hosts.
type controlPlane struct{ settings, joined operation.Change }

func (in *install) startControlPlane(hooked, prepared operation.Change, masters supplied) controlPlane {
	s := in.s
	members := in.Change(etcd.Module(s), in.Change(etcd.Install(s), hooked), prepared)
	started := in.Change(controlplane.Init(s), append(masters.all(), in.Change(etcd.Reconfigure(s), members), in.Change(endpoint.Seed(s), hooked))...)
	in.Guard(operation.Safeguard{
		Change: members, Does: "checks that etcd holds no earlier cluster", Protects: []operation.Change{started},
		Pending: func(*runtime.Runtime) bool { return s.Seed != nil && s.Etcd.Type != config.EtcdKubeadm },
	})
	in.Change(etcd.Backups(s), started)
	settings := in.Change(controlplane.Settings(s), started)
	joined := in.Change(join.Masters(s), settings)
	in.Change(certs.Timer(s), joined)
	return controlPlane{settings, joined}
}

func (in *install) startServices(api, joined, pods operation.Change) {
	s := in.s
	proxied := in.InOrder(joined, endpoint.Switch(s), controlplane.Kubelets(s), endpoint.Service(s))
	ready := in.Change(nodes.Ready(s), in.Change(network.Bridge(s), joined), in.Change(network.Plugin(s), proxied, pods))
	kubeconfig := in.Change(controlplane.Kubeconfig(s), in.Change(nodes.Labels(s), joined), ready)

	// These need no node, so they are there by the time that pods can run.
	names := []operation.Change{in.Change(in.dns.CoreDNS(), api), in.Change(in.dns.Cache(), api, pods)}
	guarded := in.Change(in.balancer.Setup(), api)
	runPods := func(after operation.Change) []operation.Change {
		return []operation.Change{in.Change(in.dns.Switch(), append(names, after)...), in.Change(in.balancer.Module(), guarded, after)}
	}
	beforeAddons := []operation.Change{in.Change(storage.Module(s), ready), in.Change(hooks.PostClusterInstall(s.Cluster), kubeconfig)}
	if s.NetworkLeftToUser() {
		// Add-ons that bring the pod network cannot wait for any pod.
		runPods(in.Change(addons.Module(s), append(beforeAddons, names...)...))
	} else {
		in.Change(addons.Module(s), append(beforeAddons, runPods(ready)...)...)
	}
}
