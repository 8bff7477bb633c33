package pipelines

import (
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
)

// Precheck shows, in one table, all that would stop create cluster before its first change.
func Precheck(r Request) (*operation.Operation, error) {
	q := inquire(r)
	q.explain = func(s *site) *preflight.Checks { return s.preflight.Thorough() }
	want := q.undecided()
	return &operation.Operation{
		Name: "precheck", ReadOnly: true,
		Survey: []step{q.hosts(plan.NewOrOurs), q.ownCluster, planInto(q, &want, plan.Create)},
		Graph:  func() *operation.Graph { return q.site(want).precheck() },
	}, nil
}

func (s *site) precheck() *operation.Graph {
	s.look = func(m pipeline.Module, after ...operation.Check) operation.Check {
		m.After = operation.Names(after...)
		return s.Check(s.preflight.Collect(m), after...)
	}
	checks, balancer := s.checkCluster(metallb.Run{SetsProxyMode: true})
	// Without an artifact, verifying would mean downloading.
	if s.stock.IsOffline() {
		supply := s.checkSupply(balancer)
		checks = append(slices.Concat(checks, supply), s.checkAddons(supply[0]))
	}
	s.Check(s.preflight.Thorough().Module(), checks...)
	return s.Graph
}
