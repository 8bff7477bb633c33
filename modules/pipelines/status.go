package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/health/support"
	"github.com/kubekeel/kubekeel/modules/operation"
)

// Status fills a check of the cluster's health.
func Status(health *status.Check) *operation.Operation {
	op := &operation.Operation{Name: "status", ReadOnly: true, SkipUnreachable: true}
	surveyed := op.Check(health.Survey())
	for _, m := range health.Questions() {
		op.Check(m, surveyed)
	}
	return op
}

// SupportBundle gathers what the reachable hosts can tell into a file.
func SupportBundle(s *cluster.State, file string) *operation.Operation {
	health := status.New(s)
	op := Status(health)
	op.Name = "support-bundle"
	op.Change(support.Module(s, health, file))
	return op
}
