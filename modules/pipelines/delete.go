package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/registry"
	"github.com/kubekeel/kubekeel/modules/reset"
)

// DeleteCluster removes what kk installed; with all, containerd and its data too.
func DeleteCluster(s *cluster.State, all bool) pipeline.Pipeline {
	return pipeline.Pipeline{Name: "delete cluster", Modules: []pipeline.Module{
		reset.Survey(s),
		after(reset.Module(s, task.AllHosts), "survey"),
		after(reset.Runtime(all), "reset"),
		after(registry.Remove(s, all), "reset"),
		after(reset.Kubeconfig(s), "reset"),
	}}
}
