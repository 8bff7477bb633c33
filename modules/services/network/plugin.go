package network

import (
	"context"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// installer is how a pod network that others make gets into the cluster.
type installer struct {
	// tasks returns those that install it, or bring it to the plan's version.
	tasks func(plan.Cluster, kube.API, *supply.Stock) []task.Task
	// manifest is nil for one that comes as a chart.
	manifest renderer
}

type renderer func(plan.Cluster, *supply.Stock) (action.Copy, error)

var installers = map[config.NetworkPlugin]installer{
	config.PluginCalico:  {calicoTasks, calicoManifest},
	config.PluginFlannel: {flannelTasks, flannelManifest},
	config.PluginCilium:  {ciliumTasks, nil},
}

// Plugin installs Calico, Flannel or Cilium. The nodes must have its images.
func Plugin(want plan.Cluster, api kube.API, stock *supply.Stock) pipeline.Module {
	m := pipeline.Module{Name: "network"}
	if i, ok := installers[want.Network.Plugin]; ok {
		m.Tasks = i.tasks(want, api, stock)
	}
	return m
}

// Check refuses a plugin that could not start. It reads the artifact, and no host.
func Check(want plan.Cluster, stock *supply.Stock) error {
	if want.Kubernetes.DisableKubeProxy && want.PodNetwork().NeedsProxy {
		return refusal.Input("Remove kubernetes.disableKubeProxy, or set network.plugin to cilium, which replaces kube-proxy.",
			"%s reaches the API server through kube-proxy, which the file turns off", want.Network.Plugin)
	}
	render := installers[want.Network.Plugin].manifest
	if render == nil {
		return nil
	}
	_, err := render(want, stock)
	return err
}

func apply(want plan.Cluster, api kube.API, stock *supply.Stock, render renderer) task.Task {
	return task.RemoteTask{
		Name: "apply", Desc: "Deploy " + want.PodNetwork().Title, Hosts: api.FirstMaster, Attempts: 5,
		Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
			file, err := render(want, stock)
			if err != nil {
				return action.Plan{}, err
			}
			return kube.Apply{API: api, Manifest: file}.Plan(ctx, h)
		}),
	}
}

func ready(want plan.Cluster, api kube.API) task.Task {
	// A new version reaches one node at a time.
	network, timeout := want.PodNetwork(), 5*time.Minute+time.Duration(len(want.Hosts))*time.Minute
	return task.RemoteTask{
		Name: "ready", Desc: "Wait for " + network.Title, Hosts: api.FirstMaster, Timeout: timeout + time.Minute,
		Action: kube.Rollout{API: api, Workloads: network.Workloads, DeadNodes: want.DeadNodes(), Timeout: timeout},
	}
}
