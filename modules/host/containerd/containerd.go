// Package containerd installs the container runtime, and removes it.
package containerd

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/selinux"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/templates"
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
	roll  *roll.Roll
}

// New returns the Runtime of a run.
func New(want plan.Cluster, now *progress.Hosts, stock *supply.Stock, r *roll.Roll) Runtime {
	return Runtime{want, now, stock, r}
}

// Images begins a script whose first argument is containerd's socket. It defines
// the function images, which is ctr's command of that name for the kubelet's images.
// Where ctr has them, --local keeps the bytes out of containerd's transfer service, which
// can cut an export short and report success, and --sync-fs keeps a power cut from leaving
// a layer that only looks whole.
var Images = sh.Read(scripts, "images")

// Module installs and starts containerd, except where the host has its own.
func (cr Runtime) Module(g cluster.Group) pipeline.Module {
	return pipeline.Module{Name: "containerd" + g.Suffix, Tasks: cr.Tasks(g, "")}
}

// Tasks are those of [Runtime.Module], for use within another. Their names begin with the prefix.
func (cr Runtime) Tasks(g cluster.Group, prefix string) []task.Task {
	ours := cr.ownedByKK()
	rolled := func(t task.RemoteTask) task.Task {
		if g.InBatches {
			return t
		}
		return cr.roll.Task(t, cr.isOursInService)
	}
	return []task.Task{
		task.RemoteTask{
			Name: prefix + "programs", Desc: "Install containerd and runc", Hosts: g.Hosts, Prepare: ours,
			Action: action.Func(cr.installPrograms), Attempts: 2, Timeout: cluster.TransferTimeout,
		},
		task.RemoteTask{
			Name: prefix + "labels", Desc: "Label them for SELinux", Hosts: g.Hosts.Where(func(*runtime.Host) bool { return cr.want.KeepsSELinux() }), Prepare: ours,
			Action: selinux.Programs(cluster.ContainerdPath, cluster.ProgramPath("containerd-shim-runc-v2"), cluster.ProgramPath("runc")),
		},
		rolled(task.RemoteTask{Name: prefix + "configure", Desc: "Configure containerd", Hosts: g.Hosts, Prepare: ours, Action: action.Func(cr.configure)}),
		task.RemoteTask{Name: prefix + "registries", Desc: "Set up registry mirrors and trust", Hosts: g.Hosts, Prepare: ours, Action: cr.Registries()},
		rolled(task.RemoteTask{Name: prefix + "start", Desc: "Start containerd", Hosts: g.Hosts, Prepare: cr.starts, Action: action.For(cr.start)}),
		task.RemoteTask{Name: prefix + "crictl", Desc: "Install crictl", Hosts: g.Hosts, Action: action.Func(cr.installCrictl), Attempts: 2, Timeout: cluster.TransferTimeout},
	}
}

var service = action.Service{
	Name: "containerd", State: action.Running, Enabled: new(true),
	RestartOn: []string{cluster.ContainerdPath, unitPath, configPath}, Scope: cluster.ContainerdScope,
}

// Started records that the containerd of a host which has lost its record runs with the files that it has.
var Started = service.Started()

func (cr Runtime) starts(_ context.Context, h *runtime.Host) (bool, error) {
	return cr.now.Host(h).ForeignContainerd == "" || cr.want.Inherits(h), nil
}

func (cr Runtime) start(h *runtime.Host) action.Action {
	if cr.now.Host(h).ForeignContainerd != "" {
		return action.Service{Name: service.Name, State: action.Running}
	}
	return cr.roll.Service(service, cr.want.InService, cr.part)
}

// installPrograms keeps those that an upgrade replaces, until the new ones work.
func (cr Runtime) installPrograms(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	install, err := cr.stock.Programs(cluster.ContainerdScope, supply.RuntimePrograms...).Plan(ctx, h)
	isUpgrade := (cr.want.ProgramsOn(h) == plan.Upgrade || cr.want.Converts(h)) && cr.want.Found.Host(h.Name).Versions.Containerd != cr.want.Versions.Containerd
	if install.Apply == nil || !isUpgrade {
		return install, err
	}
	return action.Change(install.Diff, func(ctx context.Context) error {
		if err := cr.part(h).KeepAll(ctx, h); err != nil {
			return err
		}
		_, err := install.Apply(ctx)
		return err
	}), err
}

// installCrictl points it at the runtime, if the run has it to give.
func (cr Runtime) installCrictl(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if !cr.stock.HasCrictl(h) {
		return action.Plan{}, nil
	}
	files := append(cr.stock.ProgramFiles(h, kube.Scope, "crictl"),
		action.Template{Template: templates.Crictl, Data: cr.want.Kubernetes.ContainerRuntimeEndpoint, Dest: "/etc/crictl.yaml", Mode: 0o644, Scope: kube.Scope}.Copy())
	return files.Plan(ctx, h)
}

func (cr Runtime) isOursInService(h *runtime.Host) bool {
	return cr.want.InService(h) && cr.now.Host(h).ForeignContainerd == ""
}

func (cr Runtime) ownedByKK() task.Prepare {
	return func(_ context.Context, h *runtime.Host) (bool, error) {
		return cr.now.Host(h).ForeignContainerd == "", nil
	}
}
