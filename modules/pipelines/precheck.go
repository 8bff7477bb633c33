package pipelines

import (
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/services/addons"
)

// Precheck shows, in one table, all that would stop create cluster before its first change.
func Precheck(s *cluster.State) (*operation.Operation, error) {
	in := newInstall("precheck", s, preflight.Thorough(s))
	in.ReadOnly, in.balancer.AppliesProxyMode = true, true
	in.look = func(m pipeline.Module, after ...operation.Check) operation.Check {
		m.After = operation.Names(after...)
		return in.Check(in.preflight.Collect(m), after...)
	}
	checks, balancer := in.checkCluster(in.look(cluster.Survey(s, cluster.NewOrOurs)))
	// Without an artifact, verifying would mean downloading.
	if s.IsOffline() {
		supply := in.checkSupply(balancer)
		checks = append(slices.Concat(checks, supply), in.look(addons.Check(s), supply[0]))
	}
	in.Check(in.preflight.Module(), checks...)
	return in.Operation, nil
}
