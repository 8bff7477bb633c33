package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/status"
	"github.com/kubekeel/kubekeel/modules/support"
)

// Status fills a check of the cluster's health.
func Status(health *status.Check) pipeline.Pipeline {
	return pipeline.Pipeline{Name: "status", ReadOnly: true, SkipUnreachable: true, Modules: health.Modules()}
}

// SupportBundle gathers what the reachable hosts can tell into a file.
func SupportBundle(s *cluster.State, file string) pipeline.Pipeline {
	health := status.New(s)
	p := Status(health)
	p.Name = "support-bundle"
	p.Modules = append(p.Modules, after(support.Module(s, health, file), "certificates", "control-planes", "etcd", "api"))
	return p
}
