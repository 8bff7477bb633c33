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
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// Module installs the provisioner at the State's version, if the file, the flag
// or an earlier run asked for it. The nodes must have its images.
func Module(s *cluster.State) pipeline.Module {
	wanted := func(*runtime.Host) bool { return s.Storage.Local }
	master := task.Selector(s.FirstMaster).Where(wanted)
	return pipeline.Module{
		Name: "storage",
		Tasks: []task.Task{
			task.RemoteTask{Name: "record", Desc: "Record where local volumes are", Hosts: cluster.Nodes.Where(wanted), Action: s.RecordVolumes()},
			task.RemoteTask{Name: "apply", Desc: "Deploy the provisioner of local volumes", Hosts: master, Action: apply(s), Attempts: 5},
			task.RemoteTask{
				Name: "ready", Desc: "Wait for the provisioner", Hosts: master, Prepare: task.If(!s.NetworkLeftToUser()),
				Action: kube.Rollout{API: s.API, Namespace: "local-path-storage", Workloads: []string{"deployment/local-path-provisioner"}},
			},
		},
	}
}

type settings struct {
	Path    string
	Default bool
}

func apply(s *cluster.State) action.Func {
	return func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		classes, err := kube.List[kube.Object](ctx, s.API, h, "storageclasses")
		if err != nil && !errors.Is(err, action.ErrNotYet) {
			return action.Plan{}, err
		}
		rival := rivalDefault(classes)
		if rival != "" {
			report.Warnf(ctx, "StorageClass %s stays the default; a claim gets a local volume with storageClassName: %s", rival, class)
		}
		file, err := s.Customize(s.Versions.StorageComponent(), templates.LocalPathPatch, settings{s.Storage.OpenEBS.BasePath, rival == ""}, nil)
		if err != nil {
			return action.Plan{}, err
		}
		return kube.Apply{API: s.API, Manifest: file}.Plan(ctx, h)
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
func Kept(s *cluster.State, hosts task.Selector) task.Task {
	return task.RemoteTask{
		Name: "volumes", Desc: "Look for local volumes", Hosts: hosts,
		Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			path := cmp.Or(s.Host(h).Volumes, s.Storage.OpenEBS.BasePath)
			out, err := h.Run(ctx, remote.Command{Script: `ls -A "$1" 2>/dev/null | head -n 1`, Args: []string{path}})
			if len(out.Stdout) > 0 {
				report.Infof(ctx, "kept the local volumes in %s", path)
			}
			return err
		}),
	}
}
