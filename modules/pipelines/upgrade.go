package pipelines

import (
	"errors"

	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/services/addons"
	"github.com/kubekeel/kubekeel/modules/services/network"
	"github.com/kubekeel/kubekeel/modules/services/storage"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/modules/upgrade"
)

// Upgrade takes the cluster to the wanted release, in a stage for each hop.
func Upgrade(o upgrade.Options) operation.Stage {
	return func(s *cluster.State) (*operation.Operation, error) {
		if o.Batch < 1 {
			return nil, errors.New("--batch must be at least 1")
		}
		in, hop := newInstall("upgrade", s, nil), upgrade.New(s, o)
		_, balancer := in.checkCluster(in.Check(hop.Plan(), in.Check(surveyAndMend(s, cluster.Upgradable))))
		listed := in.Check(cluster.Supply(s), balancer)
		in.Check(addons.Check(s), listed)
		in.Check(registry.Check(s), listed)

		saved := in.Change(backup.Save(s, hop.BackupPath))
		begun := in.InOrder(saved, registry.Push(s), images.Core(s, cluster.NodeGroup), images.Rest(s), hop.Begin())
		members := in.Change(hop.Etcd(), begun)
		planes := in.Change(hop.ControlPlanes(), members)
		stored := in.Change(controlplane.Settings(s), planes)
		masters := in.InOrder(stored, controlplane.Kubeconfig(s), hop.Nodes(cluster.MasterGroup))
		workers := in.Change(hop.Nodes(cluster.WorkerGroup), masters)
		in.InOrder(workers, endpoint.Switch(s), hop.Proxy(), network.Plugin(s),
			in.dns.CoreDNS(), in.dns.Cache(), in.dns.Switch(), in.balancer.Setup(), in.balancer.Module(), storage.Module(s), hop.End())

		hopping := []operation.Change{begun, members, planes, stored, masters, workers}
		in.Guard(operation.Safeguard{Change: saved, Does: "saves the cluster before the hop", Pending: hop.NeedsBackup, Protects: hopping})
		in.Guard(operation.Safeguard{Change: begun, Does: "marks the hop on the hosts and installs kubeadm", Pending: hop.IsUnmarked, Protects: hopping})
		in.Guard(operation.Safeguard{Change: planes, Does: "must precede the new release's settings", Pending: hop.HasOldAPI, Protects: []operation.Change{stored}})
		in.Guard(operation.Safeguard{Change: stored, Does: "must precede the new kubelets", Pending: hop.HasOldSettings, Protects: []operation.Change{masters, workers}})
		in.Next = func() operation.Stage {
			if next, more := hop.Next(); more {
				return Upgrade(next)
			}
			return nil
		}
		return in.Operation, nil
	}
}
