package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/addons"
	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/controlplane"
	"github.com/kubekeel/kubekeel/modules/dns"
	"github.com/kubekeel/kubekeel/modules/endpoint"
	"github.com/kubekeel/kubekeel/modules/etcd"
	"github.com/kubekeel/kubekeel/modules/images"
	"github.com/kubekeel/kubekeel/modules/join"
	"github.com/kubekeel/kubekeel/modules/metallb"
	"github.com/kubekeel/kubekeel/modules/network"
	"github.com/kubekeel/kubekeel/modules/registry"
	"github.com/kubekeel/kubekeel/modules/storage"
	"github.com/kubekeel/kubekeel/modules/upgrade"
)

// Upgrade takes the cluster one hop towards the wanted release.
func Upgrade(s *cluster.State, hop *upgrade.Hop) pipeline.Pipeline {
	clusterDNS, balancer := dns.New(s), metallb.New(s)
	return pipeline.Pipeline{Name: "upgrade", Modules: inOrder(
		// These only look.
		cluster.Survey(s, cluster.Upgradable, mend(s)...),
		hop.Plan(),
		join.Check(s),
		etcd.Check(s),
		balancer.Check(),
		clusterDNS.Check(),
		cluster.Supply(s),
		addons.Check(s),
		registry.Check(s),

		backup.Save(s, hop.BackupPath),
		registry.Push(s),
		images.Core(s, cluster.NodeGroup),
		images.Rest(s),
		hop.Begin(),
		hop.Etcd(),
		hop.ControlPlanes(),
		controlplane.Settings(s),
		controlplane.Kubeconfig(s),
		hop.Nodes(cluster.MasterGroup),
		hop.Nodes(cluster.WorkerGroup),

		endpoint.Switch(s),
		hop.Proxy(),
		network.Plugin(s),
		clusterDNS.CoreDNS(),
		clusterDNS.Cache(),
		clusterDNS.Switch(),
		balancer.Setup(),
		balancer.Module(),
		storage.Module(s),
		hop.End(),
	)}
}
