// Package pipelines lists the modules of each operation, and their order.
package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/etcd"
	"github.com/kubekeel/kubekeel/modules/staticpod"
	"github.com/kubekeel/kubekeel/runtime"
)

// after returns m, to be run once the named modules have finished.
func after(m pipeline.Module, names ...string) pipeline.Module {
	m.After = append(m.After, names...)
	return m
}

// last returns the modules with m added, to be run once they have all finished.
func last(modules []pipeline.Module, m pipeline.Module) []pipeline.Module {
	for _, earlier := range modules {
		m = after(m, earlier.Name)
	}
	return append(modules, m)
}

// inOrder returns the modules, each to be run once the one before it has finished.
func inOrder(modules ...pipeline.Module) []pipeline.Module {
	for i := 1; i < len(modules); i++ {
		modules[i] = after(modules[i], modules[i-1].Name)
	}
	return modules
}

// only returns m, with each task limited to those of its hosts that keep accepts.
func only(m pipeline.Module, keep func(*runtime.Host) bool) pipeline.Module {
	for i, t := range m.Tasks {
		if remote, ok := t.(task.RemoteTask); ok {
			if remote.Hosts == nil {
				remote.Hosts = task.AllHosts
			}
			remote.Hosts = remote.Hosts.Where(keep)
			m.Tasks[i] = remote
		}
	}
	return m
}

// mend returns the tasks that finish a restart which an earlier run began.
func mend(s *cluster.State) []task.Task { return []task.Task{etcd.Resume(s), staticpod.Resume(s)} }
