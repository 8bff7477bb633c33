// Package containerd installs the container runtime, and removes it.
package containerd

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
)

const (
	unitPath   = "/etc/systemd/system/containerd.service"
	configPath = "/etc/containerd/config.toml"
)

// Runtime is the containerd of the nodes.
type Runtime struct {
	want  plan.Cluster
	now   *progress.Hosts
	stock *supply.Stock
}

// New returns the Runtime of a run.
func New(want plan.Cluster, now *progress.Hosts, stock *supply.Stock) Runtime {
	return Runtime{want, now, stock}
}

// Images begins a script whose first argument is containerd's socket. It defines
// the function images, which is ctr's command of that name for the kubelet's images,
// and unpack, for its import and pull. Where ctr has them, --local spares the bytes a
// detour, and --sync-fs keeps a power cut from leaving a layer that only looks whole.
var Images = sh.Read(scripts, "images")

// Module installs and starts containerd, except where the host has its own.
func (cr Runtime) Module(g cluster.Group) pipeline.Module {
	return pipeline.Module{Name: "containerd" + g.Suffix, Tasks: cr.Tasks(g, "")}
}

// Tasks are those of [Runtime.Module], for use within another. Their names begin with the prefix.
func (cr Runtime) Tasks(g cluster.Group, prefix string) []task.Task {
	ours := cr.ownedByKK()
	return []task.Task{
		task.RemoteTask{
			Name: prefix + "programs", Desc: "Install containerd and runc", Hosts: g.Hosts, Prepare: ours,
			Action: cr.stock.Programs(cluster.ContainerdScope, supply.RuntimePrograms...), Attempts: 2, Timeout: cluster.TransferTimeout,
		},
		task.RemoteTask{
			Name: prefix + "configure", Desc: "Configure containerd", Hosts: g.Hosts, Prepare: ours,
			Action: cr.configure(),
		},
		task.RemoteTask{Name: prefix + "registries", Desc: "Set up registry mirrors and trust", Hosts: g.Hosts, Prepare: ours, Action: cr.Registries()},
		task.RemoteTask{
			Name: prefix + "start", Desc: "Start containerd", Hosts: g.Hosts, Prepare: ours, Parallel: g.Restarts,
			Action: action.Service{
				Name: "containerd", State: action.Running, Enabled: new(true),
				RestartOn: []string{cluster.ContainerdPath, unitPath, configPath}, Scope: cluster.ContainerdScope,
			},
		},
	}
}

func (cr Runtime) ownedByKK() task.Prepare {
	return func(_ context.Context, h *runtime.Host) (bool, error) {
		return cr.now.Host(h).ForeignContainerd == "", nil
	}
}
