// Package storage gives a cluster volumes on its nodes' own disks, with
// Rancher's Local Path Provisioner.
package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// Module installs the provisioner at the plan's version, if the file, the flag
// or an earlier run asked for it. The nodes must have its images.
func Module(want plan.Cluster, now *progress.Hosts, api kube.API, stock *supply.Stock) pipeline.Module {
	wanted := func(*runtime.Host) bool { return want.Storage.Local }
	master := task.Selector(api.FirstMaster).Where(wanted)
	return pipeline.Module{
		Name: "storage",
		Tasks: []task.Task{
			task.RemoteTask{Name: "record", Desc: "Record where local volumes are", Hosts: cluster.Nodes.Where(wanted), Action: recordVolumes(want, now)},
			task.RemoteTask{Name: "apply", Desc: "Deploy the provisioner of local volumes", Hosts: master, Action: apply(want, api, stock), Attempts: 5},
			task.RemoteTask{
				Name: "ready", Desc: "Wait for the provisioner", Hosts: master, Prepare: task.If(!want.PodNetwork().LeftToUser),
				Action: kube.Rollout{API: api, Workloads: []kube.Ref{kube.Deployments.In("local-path-storage").Named("local-path-provisioner")}},
			},
		},
	}
}

func recordVolumes(want plan.Cluster, now *progress.Hosts) action.Action {
	return now.Amend("the cluster has local volumes", func(r *survey.Record) { r.Volumes = want.Volumes() })
}

type settings struct {
	Path    string
	Default bool
}

func apply(want plan.Cluster, api kube.API, stock *supply.Stock) action.Func {
	return func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		classes, err := kube.List[kube.Object](ctx, api.On(h), kube.Ref{GroupVersion: "storage.k8s.io/v1", Plural: "storageclasses"})
		if err != nil && !errors.Is(err, action.ErrNotYet) {
			return action.Plan{}, err
		}
		rival := rivalDefault(classes)
		if rival != "" {
			report.Warnf(ctx, "StorageClass %s stays the default; a claim gets a local volume with storageClassName: %s", rival, class)
		}
		file, err := stock.Customize(want.Versions.StorageComponent(), templates.LocalPathPatch, settings{want.Storage.OpenEBS.BasePath, rival == ""}, nil)
		if err != nil {
			return action.Plan{}, err
		}
		return kube.Apply{API: api, Manifest: file}.Plan(ctx, h)
	}
}

const class = "local-path"

// rivalDefault returns the default StorageClass, unless there is none or kk's is one.
func rivalDefault(classes []kube.Object) string {
	var defaults []string
	for _, c := range classes {
		if c.Metadata.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			defaults = append(defaults, c.Metadata.Name)
		}
	}
	if len(defaults) == 0 || slices.Contains(defaults, class) {
		return ""
	}
	return defaults[0]
}

// Kept returns a task that names the volumes that stay on hosts that are being reset.
func Kept(want plan.Cluster, hosts task.Selector) task.Task {
	return task.RemoteTask{
		Name: "volumes", Desc: "Look for local volumes", Hosts: hosts,
		Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			path := cmp.Or(want.Found.Host(h.Name).Volumes, want.Storage.OpenEBS.BasePath)
			out, err := h.Run(ctx, remote.Command{Script: `ls -A "$1" 2>/dev/null | head -n 1`, Args: []string{path}})
			if len(out.Stdout) > 0 {
				report.Infof(ctx, "kept the local volumes in %s", path)
			}
			return err
		}),
	}
}
