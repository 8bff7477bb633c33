// Package nodes labels and taints the nodes, and waits until they are Ready.
package nodes

import (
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
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Labels gives each node the labels and taints in the file.
func Labels(s *cluster.State) pipeline.Module {
	return pipeline.Module{
		Name: "labels",
		Tasks: []task.Task{
			task.RemoteTask{Name: "apply", Desc: "Label and taint the nodes", Hosts: s.FirstMaster, Action: label(s), Attempts: 5},
		},
	}
}

// Ready waits for the nodes.
func Ready(s *cluster.State) pipeline.Module {
	return pipeline.Module{
		Name: "nodes",
		Tasks: []task.Task{
			task.RemoteTask{
				Name: "ready", Desc: "Wait until the nodes are Ready", Hosts: s.FirstMaster, Prepare: task.If(s.Network.Plugin != config.PluginNone),
				Action: action.Wait{
					For: "the nodes to be Ready",
					Until: func(ctx context.Context, master *runtime.Host) error {
						_, err := notReady(ctx, s, master)
						return err
					},
					Explain: func(ctx context.Context, master *runtime.Host) string {
						text := s.API.ExplainPods("kube-system")(ctx, master)
						if late, _ := notReady(ctx, s, master); len(late) > 0 {
							text += "\n  On " + late[0].Name + ":\n" + strings.TrimRight(kubelet.Journal(ctx, late[0]), "\n")
						}
						return text
					},
				},
			},
		},
	}
}

// Members returns the nodes that have joined and answer.
func Members(s *cluster.State, rt *runtime.Runtime) []*runtime.Host {
	return slices.DeleteFunc(rt.Role(config.RoleKubernetes), func(h *runtime.Host) bool { return !s.IsMember(h) })
}

func notReady(ctx context.Context, s *cluster.State, master *runtime.Host) (late []*runtime.Host, err error) {
	nodes, err := kube.List[kube.Node](ctx, s.API, master, "nodes")
	if err != nil {
		return nil, err
	}
	live := cluster.Live{Nodes: nodes}
	for _, h := range Members(s, master.Runtime()) {
		problem := fmt.Errorf("%s has not registered", h.Name)
		if node := live.Node(h.Name); node != nil {
			problem = node.Ready()
		}
		if problem != nil {
			late, err = append(late, h), errors.Join(err, problem)
		}
	}
	return late, err
}
