package pipelines

import (
	"errors"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/packages"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// InitOS installs the packages that the hosts lack.
func InitOS(s *cluster.State) (*operation.Operation, error) {
	op := &operation.Operation{Name: "init os"}
	op.Check(packages.Check(s), op.Check(cluster.Survey(s, cluster.NewOrOurs)))
	op.Change(packages.Install(s))
	return op, nil
}

var errNoPrivateRegistry = errors.New("the file names no registry\n  Set registry.privateRegistry, such as registry.example.com:5000.")

// InitRegistry installs the registry, and has every node find and trust it.
func InitRegistry(s *cluster.State) (*operation.Operation, error) {
	switch {
	case !s.Pulls():
		return nil, errNoPrivateRegistry
	case len(s.HostsWith(config.RoleRegistry)) == 0:
		return nil, errors.New("no host has the role registry\n  List one under roleGroups.registry.")
	}
	op := &operation.Operation{Name: "init registry"}
	op.Check(registry.Supply(s), op.Check(cluster.Survey(s, cluster.NewOrOurs)))
	op.InOrder(op.Record(hostos.Claim(s)), registry.Install(s), pipeline.Module{Name: "trust", Tasks: []task.Task{
		task.RemoteTask{Name: "hosts", Desc: "List the registry in /etc/hosts", Prepare: task.If(!s.System.SkipConfigureOS), Action: hostos.EtcHosts(s)},
		task.RemoteTask{Name: "certificate", Desc: "Have the nodes trust the registry", Hosts: cluster.Nodes, Action: containerd.Registries(s)},
	}})
	return op, nil
}

// PushImages fills the private registry from what is at hand. It logs in only to registry hosts.
func PushImages(s *cluster.State) (*operation.Operation, error) {
	switch {
	case !s.Pulls():
		return nil, errNoPrivateRegistry
	case s.Supplier.AtHand() == nil:
		return nil, errors.New("there is nothing to push\n  Give an artifact with -a FILE, or run kk artifact import first.")
	}
	s.Supplier = cluster.Offline{Bundle: s.Supplier.AtHand()}
	op := &operation.Operation{Name: "artifact images push", Hosts: task.Role(config.RoleRegistry)}
	op.Change(registry.Push(s))
	return op, nil
}
