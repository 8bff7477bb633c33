package containerd

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
)

var removeData = sh.Read(scripts, "remove-data")

// Remove returns the tasks that take away a containerd that kk installed, with its images.
func Remove(hosts task.Selector) []task.Task {
	installed := func(ctx context.Context, h *runtime.Host) (bool, error) {
		paths, err := h.Conn().Installed(ctx, cluster.ContainerdScope)
		return len(paths) > 0, err
	}
	return []task.Task{
		task.RemoteTask{
			Name: "stop", Desc: "Stop containerd", Hosts: hosts, Prepare: installed,
			Action: action.Service{Name: "containerd", State: action.Stopped, Enabled: new(false)},
		},
		task.RemoteTask{
			Name: "data", Desc: "Remove containerd's data", Hosts: hosts, Prepare: installed,
			Action: action.Command{Script: removeData, Args: []string{configPath}},
		},
		task.RemoteTask{Name: "registries", Desc: "Remove registry settings", Hosts: hosts, Action: action.Uninstall{Scope: RegistryScope}},
		task.RemoteTask{Name: "files", Desc: "Remove containerd", Hosts: hosts, Action: action.Uninstall{Scope: cluster.ContainerdScope}},
	}
}
