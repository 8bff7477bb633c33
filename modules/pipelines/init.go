package pipelines

import (
	"errors"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/packages"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// before returns an operation that prepares for create cluster, and so has its plan.
func before(name string, r Request, graph func(*site)) *operation.Operation {
	q := inquire(r)
	want := q.undecided()
	return &operation.Operation{
		Name:   name,
		Survey: []step{q.hosts(plan.NewOrOurs), q.ownCluster, planInto(q, &want, plan.Create)},
		Graph:  func() *operation.Graph { return q.site(want).with(graph) },
	}
}

// InitOS installs the packages that the hosts lack.
func InitOS(r Request) (*operation.Operation, error) {
	return before("init os", r, func(s *site) {
		s.Check(packages.Check(s.want, s.stock))
		s.Change(packages.Install(s.want, s.stock))
	}), nil
}

var errNoPrivateRegistry = errors.New("the file names no registry\n  Set registry.privateRegistry, such as registry.example.com:5000.")

// InitRegistry installs the registry, and has every node find and trust it.
func InitRegistry(r Request) (*operation.Operation, error) {
	switch {
	case !r.Pulls():
		return nil, errNoPrivateRegistry
	case len(r.HostsWith(config.RoleRegistry)) == 0:
		return nil, errors.New("no host has the role registry\n  List one under roleGroups.registry.")
	}
	return before("init registry", r, func(s *site) {
		installer := registry.NewInstaller(s.want, s.stock, r.Supplier)
		s.Check(installer.Check())
		s.InOrder(s.claim(), installer.Module(), pipeline.Module{Name: "trust", Tasks: []task.Task{
			task.RemoteTask{Name: "hosts", Desc: "List the registry in /etc/hosts", Prepare: task.If(!r.System.SkipConfigureOS), Action: hostos.EtcHosts(s.want, s.now)},
			task.RemoteTask{Name: "certificate", Desc: "Have the nodes trust the registry", Hosts: cluster.Nodes, Action: s.containerd.Registries()},
		}})
	}), nil
}

// PushImages fills the private registry from what is at hand. It logs in only to registry hosts.
func PushImages(r Request) (*operation.Operation, error) {
	switch {
	case !r.Pulls():
		return nil, errNoPrivateRegistry
	case r.Supplier.AtHand() == nil:
		return nil, errors.New("there is nothing to push\n  Give an artifact with -a FILE, or run kk artifact import first.")
	}
	r.Supplier = supply.Offline{Bundle: r.Supplier.AtHand()}
	return &operation.Operation{
		Name: "artifact images push", Hosts: task.Role(config.RoleRegistry),
		Graph: inquire(r).unplanned(func(s *site) { s.Change(s.push()) }),
	}, nil
}
