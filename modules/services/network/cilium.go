package network

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

func (p Plugin) ciliumTasks() []task.Task {
	want, api, stock := p.Want, p.API, p.Stock
	return []task.Task{
		stock.InstallHelm(cluster.Masters),
		task.RemoteTask{
			Name: "apply", Desc: "Deploy Cilium", Hosts: api.FirstMaster, Attempts: 5,
			Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
				values, err := ciliumValues(want)
				if err != nil {
					return action.Plan{}, action.Permanent(err)
				}
				chart := stock.Source(want.Versions.NetworkComponent(want.Network).Source)
				return kube.Release{API: api, Name: "cilium", Namespace: "kube-system", Chart: chart, Values: [][]byte{values}, Mends: true}.Plan(ctx, h)
			}),
		},
		p.ready(),
	}
}

type ciliumSettings struct {
	Agent, Operator         string
	Operators               int
	DualStack, ReplaceProxy bool
	Endpoint                config.Endpoint
}

// ciliumValues names no device: Cilium's tunnels end at each node's InternalIP.
func ciliumValues(want plan.Cluster) ([]byte, error) {
	images := want.Versions.NetworkComponent(want.Network).Images
	return action.Template{Template: templates.CiliumValues, Data: ciliumSettings{
		Agent: want.Registry.Rename(images[0]), Operator: want.Registry.Rename(images[1]),
		// No two operators share a node.
		Operators: min(2, len(want.HostsWith(config.RoleKubernetes))),
		DualStack: len(want.Network.PodCIDRs) > 1, ReplaceProxy: want.Kubernetes.DisableKubeProxy, Endpoint: want.Endpoint,
	}}.Copy().Source.ReadAll()
}
