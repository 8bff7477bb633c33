package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/containerd"
	"github.com/kubekeel/kubekeel/modules/hostos"
	"github.com/kubekeel/kubekeel/modules/packages"
	"github.com/kubekeel/kubekeel/modules/registry"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// InitOS installs the packages that the hosts lack.
func InitOS(s *cluster.State) pipeline.Pipeline {
	return pipeline.Pipeline{Name: "init os", Modules: []pipeline.Module{
		cluster.Survey(s, cluster.NewOrOurs),
		after(packages.Check(s), "survey"),
		after(packages.Install(s), "packages-check"),
	}}
}

// InitRegistry installs the registry, and has every node find and trust it.
func InitRegistry(s *cluster.State) pipeline.Pipeline {
	trust := pipeline.Module{Name: "trust", Tasks: []task.Task{
		task.RemoteTask{Name: "hosts", Desc: "List the registry in /etc/hosts", Prepare: task.If(!s.System.SkipConfigureOS), Action: hostos.EtcHosts(s)},
		task.RemoteTask{Name: "certificate", Desc: "Have the nodes trust the registry", Hosts: cluster.Nodes, Action: containerd.Registries(s)},
	}}
	return pipeline.Pipeline{Name: "init registry", Modules: []pipeline.Module{
		cluster.Survey(s, cluster.NewOrOurs),
		after(registry.Supply(s), "survey"),
		after(hostos.Claim(s), "artifact"),
		after(registry.Install(s), "claim"),
		after(trust, "registry"),
	}}
}

// PushImages fills the private registry. It logs in only to registry hosts.
func PushImages(s *cluster.State) pipeline.Pipeline {
	return pipeline.Pipeline{Name: "artifact images push", Hosts: task.Role(config.RoleRegistry), Modules: []pipeline.Module{registry.Push(s)}}
}
