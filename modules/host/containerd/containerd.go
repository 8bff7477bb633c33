// Package containerd installs the container runtime, and removes it.
package containerd

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
)

const (
	unitPath   = "/etc/systemd/system/containerd.service"
	configPath = "/etc/containerd/config.toml"
)

// Images begins a script whose first argument is containerd's socket. It defines
// the function images, which is ctr's command of that name for the kubelet's images,
// and unpack, for its import and pull. Where ctr has them, --local spares the bytes a
// detour, and --sync-fs keeps a power cut from leaving a layer that only looks whole.
var Images = sh.Read(scripts, "images")

// Module installs and starts containerd, except where the host has its own.
func Module(s *cluster.State, g cluster.Group) pipeline.Module {
	return pipeline.Module{Name: "containerd" + g.Suffix, Tasks: Tasks(s, g, "")}
}

// Tasks are those of [Module], for use within another. Their names begin with the prefix.
func Tasks(s *cluster.State, g cluster.Group, prefix string) []task.Task {
	ours := ownedByKK(s)
	return []task.Task{
		task.RemoteTask{
			Name: prefix + "programs", Desc: "Install containerd and runc", Hosts: g.Hosts, Prepare: ours,
			Action: s.Programs(cluster.ContainerdScope, cluster.RuntimePrograms...), Attempts: 2, Timeout: cluster.TransferTimeout,
		},
		task.RemoteTask{
			Name: prefix + "configure", Desc: "Configure containerd", Hosts: g.Hosts, Prepare: ours,
			Action: configure(s),
		},
		task.RemoteTask{Name: prefix + "registries", Desc: "Set up registry mirrors and trust", Hosts: g.Hosts, Prepare: ours, Action: Registries(s)},
		task.RemoteTask{
			Name: prefix + "start", Desc: "Start containerd", Hosts: g.Hosts, Prepare: ours, Parallel: g.Restarts,
			Action: action.Service{
				Name: "containerd", State: action.Running, Enabled: new(true),
				RestartOn: []string{cluster.ContainerdPath, unitPath, configPath}, Scope: cluster.ContainerdScope,
			},
		},
	}
}

func ownedByKK(s *cluster.State) task.Prepare {
	return func(_ context.Context, h *runtime.Host) (bool, error) { return s.Host(h).ForeignContainerd == "", nil }
}
