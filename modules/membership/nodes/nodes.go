// Package nodes labels and taints the nodes, and waits until they are Ready.
package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Labels gives each node the labels and taints in the file. One that
// has had them before gets them anew only if again accepts it.
func Labels(api kube.API, again func(*runtime.Host) bool) pipeline.Module {
	return pipeline.Module{
		Name: "labels",
		Tasks: []task.Task{
			task.RemoteTask{Name: "apply", Desc: "Label and taint the nodes", Hosts: api.FirstMaster, Action: label(api, again), Attempts: 5},
		},
	}
}

// Ready waits for the nodes.
func Ready(spec cluster.Spec, now *progress.Hosts, api kube.API) pipeline.Module {
	return pipeline.Module{
		Name: "nodes",
		Tasks: []task.Task{
			task.RemoteTask{
				Name: "ready", Desc: "Wait until the nodes are Ready", Hosts: api.FirstMaster, Prepare: task.If(!spec.PodNetwork().Absent),
				Action: action.For(func(master *runtime.Host) kube.Wait { return allReady(api, Members(now, master.Runtime())) }),
			},
		},
	}
}

func allReady(api kube.API, hosts []*runtime.Host) kube.Wait {
	var late *runtime.Host
	return kube.Wait{
		API: api, For: "the nodes to be Ready", On: []kube.Ref{kube.Nodes},
		Until: func(ctx context.Context, c kube.Client) error {
			nodes, err := c.Nodes(ctx)
			if err != nil {
				return err
			}
			late = nil
			var problems []error
			for _, h := range hosts {
				problem := fmt.Errorf("%s has not registered", h.Name)
				if node := nodes.Named(h.Name); node != nil {
					problem = node.Ready()
				}
				if problem != nil {
					late, problems = cmp.Or(late, h), append(problems, problem)
				}
			}
			return errors.Join(problems...)
		},
		Explain: func(ctx context.Context, master *runtime.Host) string {
			text := api.ExplainPods(kube.SystemNamespace)(ctx, master)
			if late != nil {
				text += "\n  On " + late.Name + ":\n" + strings.TrimRight(kubelet.Journal(ctx, late), "\n")
			}
			return text
		},
	}
}

// Members returns the nodes that have joined and answer.
func Members(now *progress.Hosts, rt *runtime.Runtime) []*runtime.Host {
	return slices.DeleteFunc(rt.Role(config.RoleKubernetes), func(h *runtime.Host) bool { return !now.IsMember(h) })
}
