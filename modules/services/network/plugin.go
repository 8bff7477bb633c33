package network

import (
	"context"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// installer is how a pod network that others make gets into the cluster.
type installer struct {
	// tasks returns those that install it, or bring it to the plan's version.
	tasks func(Plugin) []task.Task
	// manifest is nil for one that comes as a chart.
	manifest renderer
}

type renderer func(plan.Cluster, *supply.Stock) (action.Copy, error)

var installers = map[config.NetworkPlugin]installer{
	config.PluginCalico:  {Plugin.calicoTasks, calicoManifest},
	config.PluginFlannel: {Plugin.flannelTasks, flannelManifest},
	config.PluginCilium:  {Plugin.ciliumTasks, nil},
}

// Plugin is Calico, Flannel or Cilium.
type Plugin struct {
	Want  plan.Cluster
	API   kube.API
	Stock *supply.Stock
	Roll  *roll.Roll
	// Paths tells where the traffic of pods does not get through.
	Paths func(context.Context, *runtime.Runtime) (vitals.Findings, error)
}

const moduleName = "network"

// Module installs the plugin. The nodes must have its images.
func (p Plugin) Module() pipeline.Module {
	m := pipeline.Module{Name: moduleName}
	if i, ok := installers[p.Want.Network.Plugin]; ok {
		m.Tasks = i.tasks(p)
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

// apply deploys a manifest. In an edit, the settings that the plugin keeps elsewhere change with it.
func (p Plugin) apply(render renderer, others settings) task.Task {
	return task.RemoteTask{
		Name: "apply", Desc: "Deploy " + p.Want.PodNetwork().Title, Hosts: p.API.FirstMaster, Attempts: 5,
		Timeout: roll.Timeout + 2*p.rollout().Timeout,
		Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
			file, err := render(p.Want, p.Stock)
			if err != nil {
				return action.Plan{}, err
			}
			if p.isEdit() {
				return p.edit(ctx, h, file, others)
			}
			plan, err := kube.Apply{API: p.API, Manifest: file}.Plan(ctx, h)
			if p.Roll.Wary && plan.Apply != nil {
				report.Warnf(ctx, "without network/ready, kk neither proves this change to %s nor takes it back", p.Want.PodNetwork().Title)
			}
			return plan, err
		}),
	}
}

func (p Plugin) ready() task.Task {
	rollout := p.rollout()
	return task.RemoteTask{Name: "ready", Desc: "Wait for " + p.Want.PodNetwork().Title, Hosts: p.API.FirstMaster, Timeout: rollout.Timeout + time.Minute, Action: rollout}
}

func (p Plugin) rollout() kube.Rollout {
	// A new version reaches one node at a time.
	timeout := 5*time.Minute + time.Duration(len(p.Want.Hosts))*time.Minute
	return kube.Rollout{API: p.API, Workloads: p.Want.PodNetwork().Workloads, DeadNodes: p.Want.DeadNodes(), Timeout: timeout}
}
