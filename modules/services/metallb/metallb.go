// Package metallb gives LoadBalancer Services an address, with MetalLB in L2 mode.
package metallb

import (
	"context"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	releaseName = "metallb"
	// poolName is that of kk's IPAddressPool and of its L2Advertisement.
	poolName = "kubekeel"
	// ownRelease selects the workloads of the release.
	ownRelease = "app.kubernetes.io/instance=" + releaseName
)

// Run says what else the run changes.
type Run struct {
	// SetsProxyMode says that it gives kube-proxy the file's mode, so that the pool must suit that too.
	SetsProxyMode bool
	// Upgrades says that it brings a release of kk's to the plan's version.
	Upgrades bool
}

// MetalLB holds what [MetalLB.Check] hands on to its other modules.
type MetalLB struct {
	run Run
	// settings are the file's, with what the cluster decides.
	settings config.LoadBalancer

	want  plan.Cluster
	api   kube.API
	stock *supply.Stock
	hosts task.PerHost[host]
	found found
	// install is false when there is nothing for kk to do.
	install bool
	layout  layout
	pool    pool
	// ports are those of the pool's owner that Services must not take.
	ports []int
}

// New returns the MetalLB modules of a run.
func New(want plan.Cluster, api kube.API, stock *supply.Stock) *MetalLB {
	return &MetalLB{want: want, api: api, stock: stock, settings: want.LoadBalancer}
}

// Settings returns, after the check, what the hosts must be ready for. Where another controller runs, that is none.
func (m *MetalLB) Settings() config.LoadBalancer { return m.settings }

// Check looks, chooses the pool, and may refuse. It follows the survey.
func (m *MetalLB) Check(run Run) pipeline.Module {
	m.run = run
	module := pipeline.Module{Name: "metallb-check", Required: true}
	if kind := m.settings.Type; kind != config.LoadBalancerMetalLB {
		module.Tasks = []task.Task{cluster.Decide("plan", "Choose the address pool", func(ctx context.Context, _ *runtime.Runtime) error {
			report.Infof(ctx, "loadBalancer.type is %s, so kk skips MetalLB", kind)
			return nil
		})}
		return module
	}
	module.Tasks = []task.Task{
		task.RemoteTask{Name: "nodes", Desc: "Read the nodes' subnets", Hosts: cluster.Nodes, Action: action.Look(m.lookAtHost)},
		task.RemoteTask{Name: "cluster", Desc: "Look for load balancers", Hosts: m.api.FirstMaster, Action: action.Look(m.lookAtCluster), Attempts: 5},
		cluster.Decide("plan", "Choose the address pool", m.decide),
	}
	return module
}

// Setup makes the namespace and the guard, which need no node.
func (m *MetalLB) Setup() pipeline.Module {
	master := m.ifInstalling(m.api.FirstMaster)
	return pipeline.Module{
		Name: "metallb-setup",
		Tasks: []task.Task{
			m.stock.InstallHelm(m.ifInstalling(cluster.Masters)),
			task.RemoteTask{Name: "namespace", Desc: "Create the namespace", Hosts: master, Action: action.For(m.namespace), Attempts: 5},
			task.RemoteTask{Name: "guard", Desc: "Keep Services off the node's own ports", Hosts: master, Prepare: task.When(m.ownedByNode), Action: action.For(m.guard), Attempts: 5},
		},
	}
}

// Module installs MetalLB and its pool. It needs the images on the nodes.
func (m *MetalLB) Module() pipeline.Module {
	master := m.ifInstalling(m.api.FirstMaster)
	ipvs := task.If(m.want.Live != nil && m.want.Live.ProxyMode == config.ProxyIPVS)
	patience := m.settings.Timeout + 5*time.Minute
	return pipeline.Module{
		Name: "metallb",
		Tasks: []task.Task{
			task.RemoteTask{Name: "strict-arp", Desc: "Turn on kube-proxy's strictARP", Hosts: master, Prepare: ipvs, Action: action.Func(m.strictARP), Attempts: 5},
			task.RemoteTask{Name: "release", Desc: "Install MetalLB", Hosts: master, Action: action.Func(m.release), Timeout: patience},
			task.RemoteTask{Name: "ready", Desc: "Wait for MetalLB's pods", Hosts: master, Action: m.rollout(), Timeout: patience},
			task.RemoteTask{Name: "webhook", Desc: "Wait for MetalLB's webhook", Hosts: master, Action: action.For(m.webhook), Timeout: patience},
			task.RemoteTask{Name: "pool", Desc: "Apply the address pool", Hosts: master, Action: action.For(m.applyPool), Attempts: 5},
			task.RemoteTask{Name: "unguard", Desc: "Remove the guard of a node's ports", Hosts: master, Prepare: task.Not(task.When(m.ownedByNode)), Action: kube.Delete{API: m.api, Objects: guardObjects}, Attempts: 5},
			task.RemoteTask{Name: "done", Desc: "Show the pool", Hosts: master, Action: action.Func(m.announce)},
		},
	}
}

// ifInstalling is a selector, so that a cluster without MetalLB gets no line for each task.
func (m *MetalLB) ifInstalling(hosts task.Selector) task.Selector {
	return func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		if !m.install {
			return nil, nil
		}
		return hosts(ctx, rt)
	}
}

func (m *MetalLB) ownedByNode() bool { return m.pool.owner != nil }

func (m *MetalLB) announce(context.Context, *runtime.Host) (action.Plan, error) {
	return action.Plan{Deliver: func(ctx context.Context) error {
		report.Infof(ctx, "MetalLB %s gives LoadBalancer Services addresses from %s", m.version(), m.pool)
		return nil
	}}, nil
}
