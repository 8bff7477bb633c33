package containerd

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var removeData = sh.Read(scripts, "remove-data")

// Remove returns the tasks that take away a containerd that kk installed, with its images.
func Remove(hosts task.Selector) []task.Task {
	installed := func(ctx context.Context, h *runtime.Host) (bool, error) {
		paths, err := h.Conn().Installed(ctx, cluster.ContainerdScope)
		if err != nil || len(paths) == 0 {
			return false, err
		}
		return unused(ctx, h)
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
		task.RemoteTask{Name: "files", Desc: "Remove containerd", Hosts: hosts, Prepare: unused, Action: action.Uninstall{Scope: cluster.ContainerdScope}},
	}
}

// unused is false where Docker runs, whose containers would go with containerd.
func unused(ctx context.Context, h *runtime.Host) (bool, error) {
	out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"systemctl", "-q", "is-active", "docker"}})
	return out.ExitCode != 0, err
}
