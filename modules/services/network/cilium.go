package network

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

func ciliumTasks(s *cluster.State) []task.Task {
	return []task.Task{
		s.InstallHelm(cluster.Masters),
		task.RemoteTask{
			Name: "apply", Desc: "Deploy Cilium", Hosts: s.FirstMaster, Attempts: 5,
			Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
				values, err := ciliumValues(s)
				if err != nil {
					return action.Plan{}, action.Permanent(err)
				}
				chart := s.Source(s.Versions.NetworkComponent(s.Network).Source)
				return kube.Release{API: s.Helm(), Name: "cilium", Namespace: "kube-system", Chart: chart, Values: [][]byte{values}}.Plan(ctx, h)
			}),
		},
		ready(s, "Wait for Cilium", "kube-system", "daemonset/cilium", "deployment/cilium-operator"),
	}
}

type ciliumSettings struct {
	Agent, Operator         string
	Operators               int
	DualStack, ReplaceProxy bool
	Endpoint                config.Endpoint
}

// ciliumValues names no device: Cilium's tunnels end at each node's InternalIP.
func ciliumValues(s *cluster.State) ([]byte, error) {
	images := s.Versions.NetworkComponent(s.Network).Images
	return action.Template{Template: templates.CiliumValues, Data: ciliumSettings{
		Agent: s.Registry.Rename(images[0]), Operator: s.Registry.Rename(images[1]),
		// No two operators share a node.
		Operators: min(2, len(s.HostsWith(config.RoleKubernetes))),
		DualStack: len(s.Network.PodCIDRs) > 1, ReplaceProxy: s.Kubernetes.DisableKubeProxy, Endpoint: s.Endpoint,
	}}.Copy().Source.ReadAll()
}
