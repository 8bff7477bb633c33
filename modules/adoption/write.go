package adoption

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/services/network"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Records writes kk's records, and nothing else. The control planes come last: until they have
// theirs, a run that was cut off begins again from what is live.
func Records(want plan.Cluster, now *progress.Hosts, api kube.API, planes controlplane.Planes) pipeline.Module {
	unrecorded := task.Selector(task.AllHosts).Where(want.IsUnrecorded)
	isControlPlane := func(h *runtime.Host) bool { return h.Has(config.RoleControlPlane) }
	record := action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		return action.Change("record that the host is part of cluster "+want.Name+"\n", func(ctx context.Context) error { return now.Adopt(ctx, h) }), nil
	})
	return pipeline.Module{Name: "records", Tasks: []task.Task{
		task.RemoteTask{Name: "settings", Desc: "Note the cluster's settings", Hosts: api.FirstMaster, Action: action.Func(planes.AdoptSettings), Attempts: 5},
		task.RemoteTask{Name: "files", Desc: "Record the cluster's files", Hosts: unrecorded, Action: claim(want)},
		task.RemoteTask{Name: "marks", Desc: "Record what the hosts run with", Hosts: unrecorded, Action: marks(want, planes)},
		task.RemoteTask{Name: "origin", Desc: "Record what holds where the file is silent", Hosts: task.Selector(task.AllHosts).Where(want.WasMember), Action: storeOrigin(want, now)},
		task.RemoteTask{Name: "hosts", Desc: "Record the cluster on its hosts", Hosts: unrecorded.Where(func(h *runtime.Host) bool { return !isControlPlane(h) }), Action: record},
		task.RemoteTask{Name: "control-planes", Desc: "Record the cluster on its control planes", Hosts: unrecorded.Where(isControlPlane), Action: record},
	}}
}

var claimsScript = sh.Read(scripts, "claims")

// claim makes the files of KubeKey, or of an earlier kk, kk's to replace and to remove. What people have installed by hand stays theirs.
func claim(want plan.Cluster) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		found := want.Found.Host(h.Name)
		builder, hasRuntime := string(origin.KubeKey), found.InheritedRuntime && !found.Docker
		switch {
		case !found.Inherited:
			builder, hasRuntime = "kk", !found.InheritedRuntime && found.Versions.Containerd != ""
		case !found.KubeKey:
			return action.Plan{}, nil
		}
		env := []string{"BUILDER=" + builder, "RUNTIME="}
		if hasRuntime {
			env[1] += "yes"
		}
		out, err := h.Run(ctx, remote.Command{Script: claimsScript, Args: []string{want.Etcd.BackupScript}, Env: env})
		if err != nil {
			return action.Plan{}, err
		}
		scopes := map[string]string{"node": kube.Scope, "runtime": cluster.ContainerdScope, "registries": containerd.RegistryScope}
		byScope := map[string][]string{}
		var diff strings.Builder
		for line := range strings.Lines(string(out.Stdout)) {
			part, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			byScope[scopes[part]] = append(byScope[scopes[part]], file)
			fmt.Fprintln(&diff, "record", file, "as kk's")
		}
		return action.Change(diff.String(), func(ctx context.Context) error {
			for scope, files := range byScope {
				if err := h.Conn().Adopt(ctx, scope, files...); err != nil {
					return err
				}
			}
			return nil
		}), nil
	})
}

func marks(want plan.Cluster, planes controlplane.Planes) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		return action.Change("record that what runs has the file's settings, and that its hooks have run\n", func(ctx context.Context) error {
			if h.Has(config.RoleKubernetes) {
				if err := planes.Adopt(ctx, h); err != nil {
					return err
				}
			}
			if want.HasOwnLayout(h) {
				if err := noteServices(ctx, want, h); err != nil {
					return err
				}
			}
			return hooks.Adopt(ctx, &want.Cluster, h)
		}), nil
	})
}

// noteServices keeps the next run from restarting kk's own, to be sure of their files.
func noteServices(ctx context.Context, want plan.Cluster, h *runtime.Host) error {
	started := []action.Action{kubelet.Started, etcd.Service().Started(), etcd.BackupTimer.Started(), certs.RenewalTimer.Started(), network.Routes.Started()}
	if found := want.Found.Host(h.Name); found.Versions.Containerd != "" && !found.InheritedRuntime {
		started = append(started, containerd.Started)
	}
	for _, a := range started {
		if err := action.Do(ctx, h, a); err != nil {
			return err
		}
	}
	return nil
}

func storeOrigin(want plan.Cluster, now *progress.Hosts) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if want.Origin == nil {
			return action.Plan{}, nil
		}
		wanted, err := want.Origin.Text()
		if err != nil {
			return action.Plan{}, err
		}
		if has, err := h.Conn().Mark(ctx, survey.OriginMark); err != nil || has == wanted {
			return action.Plan{}, err
		}
		return action.Change("record the settings that the cluster came with\n", func(ctx context.Context) error { return now.StoreOrigin(ctx, h) }), nil
	})
}
