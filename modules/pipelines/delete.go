package pipelines

import (
	"slices"

	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/host/reset"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// DeleteCluster removes what kk installed; with all, containerd and its data too.
func DeleteCluster(all bool) Command {
	return func(r Request) (*operation.Operation, error) {
		q := inquire(r)
		return &operation.Operation{
			Name:   "delete cluster",
			Survey: []step{q.hosts(plan.NoOthers)},
			Graph:  func() *operation.Graph { return q.site(q.undecided()).deleteCluster(all) },
		}, nil
	}
}

func (s *site) deleteCluster(all bool) *operation.Graph {
	wiped := s.Change(reset.Module(s.want, s.now, task.AllHosts))
	hasPods := slices.ContainsFunc(s.want.Hosts, func(h config.Host) bool { return s.want.Found.Host(h.Name).RanKubeadm })
	s.Guard(operation.Safeguard{
		Change: wiped, Does: "ends the pods before their runtime goes", Needless: !all || !hasPods,
		Protects: []operation.Change{s.Change(reset.Runtime(all), wiped)},
	})
	s.Change(registry.Remove(s.want.Spec, all), wiped)
	s.Change(reset.Kubeconfig(s.want), wiped)
	return s.Graph
}
