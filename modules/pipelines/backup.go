package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/host/reset"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/services/addons"
	"github.com/kubekeel/kubekeel/modules/supply/images"
)

// Backup saves etcd's data and the cluster's keys. It needs no API.
func Backup(path string) operation.Stage {
	return func(s *cluster.State) (*operation.Operation, error) {
		op := &operation.Operation{Name: "etcd backup", ReadOnly: true, SkipUnreachable: true}
		op.Check(reset.Survey(s))
		op.Change(backup.Save(s, func() string { return path }))
		return op, backup.CheckOutput(path, s.Name)
	}
}

// Restore brings a backup back on the first control plane. [CreateCluster] then adds the other hosts.
func Restore(open func() (*backup.File, error)) operation.Stage {
	return func(s *cluster.State) (*operation.Operation, error) {
		file, err := open()
		if err != nil {
			return nil, err
		}
		return restore(s, backup.NewRestore(s, file)), file.Fits(s)
	}
}

func restore(s *cluster.State, r *backup.Restore) *operation.Operation {
	in := newInstall("etcd restore", s, preflight.New(s))
	// The next stage's files are checked now too, while the old cluster still runs.
	in.Check(addons.Check(s), in.checkSupply(in.Check(in.preflight.Module(), in.Check(r.Survey())))[0])

	seed := cluster.Group{Hosts: s.FirstMaster}
	_, _, pushed := in.prepareHosts(in.Record(hostos.Claim(s)))
	cleared := in.InOrder(pushed, containerd.Module(s, seed), images.Core(s, seed), r.Clear())
	restored := in.InOrder(cleared, kubelet.Module(s, seed), etcd.Install(s), r.Data())
	running := in.Change(etcd.Module(s), restored)
	started := in.InOrder(running, endpoint.Seed(s), controlplane.Init(s))
	truthful := in.InOrder(started, controlplane.Settings(s), r.Nodes())

	// Any of these without the others leaves no cluster, or two.
	whole := []operation.Change{cleared, restored, running, started, truthful}
	for _, part := range whole {
		in.Guard(operation.Safeguard{Change: part, Does: "a restore cannot do without", Protects: whole})
	}
	if s.Selects(cleared.String(), "aside") {
		in.Next = func() operation.Stage { return CreateCluster }
	}
	return in.Operation
}
