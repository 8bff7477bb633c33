// Package dns runs CoreDNS and the node-local cache, and points the kubelets at them.
package dns

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
)

// DNS holds what its modules hand on. [DNS.Check] must run before the others.
type DNS struct {
	want     plan.Cluster
	api      kube.API
	kubelets kubelet.Kubelets
	nodes    task.PerHost[node]
	objects  objects
	decision
}

// New returns the DNS modules of a run.
func New(want plan.Cluster, api kube.API, r *roll.Roll) *DNS {
	return &DNS{want: want, api: api, kubelets: kubelet.New(want, api, r)}
}

// leftAlone reports whether the run keeps the DNS that an adopted cluster came with.
func (d *DNS) leftAlone() bool { return d.want.AsAdopted && !d.want.Foreign }

func (d *DNS) applies(*runtime.Host) bool { return !d.leftAlone() }

// Check looks and decides. It follows the survey, and may refuse.
func (d *DNS) Check() pipeline.Module {
	return pipeline.Module{
		Name:     "dns-check",
		Required: true,
		Tasks: []task.Task{
			task.RemoteTask{Name: "nodes", Desc: "Read the nodes' resolvers", Hosts: cluster.Nodes, Action: action.Look(d.lookAtNode)},
			task.RemoteTask{Name: "cluster", Desc: "Look at the cluster's DNS", Hosts: d.api.FirstMaster, Action: action.Look(d.lookAtCluster), Attempts: 5},
			cluster.Decide("plan", "Plan the cluster's DNS", d.decide),
		},
	}
}

// CoreDNS writes the name server's Corefile and Services, which need no node.
func (d *DNS) CoreDNS() pipeline.Module {
	master := d.api.FirstMaster
	return pipeline.Module{
		Name: "coredns", Limit: d.applies,
		Tasks: []task.Task{
			task.RemoteTask{Name: "config", Desc: "Generate the Corefile", Hosts: master, Action: d.configure(&d.coreConfig), Attempts: 5},
			task.RemoteTask{
				Name: "address", Desc: "Take the address from kube-dns", Hosts: master, Prepare: task.When(d.aliasHoldsAddress),
				Action: d.remove(aliasService), Attempts: 5,
			},
			task.RemoteTask{Name: "service", Desc: "Create the Service coredns", Hosts: master, Prepare: task.When(d.ownsService), Action: action.For(d.service), Attempts: 5},
			task.RemoteTask{Name: "kube-dns", Desc: "Create the Service kube-dns", Hosts: master, Prepare: task.When(d.ownsAlias), Action: action.For(d.alias), Attempts: 5},
			d.budget(),
		},
	}
}

// Budget is for an upgrade, whose drains come before [DNS.CoreDNS].
func (d *DNS) Budget() pipeline.Module {
	return pipeline.Module{Name: "dns-budget", Tasks: []task.Task{d.budget()}}
}

func (d *DNS) budget() task.Task {
	return task.RemoteTask{Name: "budget", Desc: "Keep drains from taking every name server", Hosts: d.api.FirstMaster, Action: action.Func(d.planBudget), Attempts: 5}
}

var nameServers = kube.Pods.In(kube.SystemNamespace).Labelled("k8s-app=kube-dns")

// Rescue precedes an upgrade's drains. A name server on a dead node uses up the budget,
// and each restart of the controller manager puts its eviction off by five minutes.
func (d *DNS) Rescue(drains bool) pipeline.Module {
	return pipeline.Module{Name: "dns-rescue", Tasks: []task.Task{task.RemoteTask{
		Name: "evict", Desc: "Move the name servers off dead nodes", Hosts: d.api.FirstMaster, Prepare: task.If(drains && d.want.DeadNodes() > 0), Attempts: 5,
		Action: nodes.Rescue(d.api, nameServers),
	}}}
}

// Spread follows an upgrade's drains, if there are any.
func (d *DNS) Spread(drained bool) pipeline.Module {
	return pipeline.Module{Name: "dns-spread", Tasks: []task.Task{task.RemoteTask{
		Name: "evict", Desc: "Spread the name servers", Hosts: d.api.FirstMaster, Prepare: task.If(drained), Attempts: 5,
		Action: nodes.Spread(d.api, nameServers),
	}}}
}

// Cache runs a DNS cache on every node. It needs its image there.
func (d *DNS) Cache() pipeline.Module {
	master, wanted := d.api.FirstMaster, task.If(d.want.Kubernetes.NodeLocalDNS)
	return pipeline.Module{
		Name: "nodelocaldns", Limit: d.applies,
		Tasks: []task.Task{
			task.RemoteTask{Name: "config", Desc: "Generate the cache's Corefile", Hosts: master, Prepare: wanted, Action: d.configure(&d.cacheConfig), Attempts: 5},
			task.RemoteTask{Name: "apply", Desc: "Deploy nodelocaldns", Hosts: master, Prepare: wanted, Action: action.For(d.daemonSet), Attempts: 5},
		},
	}
}

// Switch deploys CoreDNS, which needs its image on the nodes. Once it runs, it
// moves the kubelets, removes what they have left, and ends with a lookup.
func (d *DNS) Switch() pipeline.Module {
	master, running, switching := d.api.FirstMaster, task.If(d.want.PodsCanStart()), task.If(d.switchesKubelets())
	undo := action.Func(d.undo)
	return pipeline.Module{
		Name: "dns", Limit: d.applies,
		Tasks: []task.Task{
			task.RemoteTask{Name: "apply", Desc: "Deploy CoreDNS", Hosts: master, Prepare: task.When(d.touchesDeployment), Action: action.For(d.deployment), Attempts: 5},
			task.RemoteTask{Name: "ready", Desc: "Wait for the DNS pods", Hosts: master, Prepare: running, Action: d.rollout(), Rollback: undo},
			task.RemoteTask{Name: "serves", Desc: "Try the kubelets' next name server", Hosts: cluster.Nodes.Where(d.switches), Prepare: task.All(running, switching), Action: action.For(d.lookupNext)},
			task.RemoteTask{Name: "kubelet-config", Desc: "Set the name server of later nodes", Hosts: master, Prepare: switching, Action: action.Func(d.storeForKubelets), Attempts: 5},
			task.RemoteTask{
				Name: "kubelets", Desc: "Set the kubelets' name server", Hosts: cluster.Nodes, Alone: d.switches, Prepare: switching,
				Action: d.kubelets.Reconfigure(d.setNameServers), Observe: d.switched, Timeout: roll.Timeout,
			},
			task.RemoteTask{Name: "remove-cache", Desc: "Remove nodelocaldns", Hosts: master, Prepare: d.cacheCanGo, Action: d.remove(cacheDaemonSet, cacheConfigMap), Attempts: 5},
			task.RemoteTask{Name: "remove-kube-dns", Desc: "Remove the Service kube-dns", Hosts: master, Prepare: d.aliasCanGo, Action: d.remove(aliasService), Attempts: 5},
			task.RemoteTask{Name: "lookup", Desc: "Look up a Service", Hosts: cluster.Nodes, Prepare: running, Action: action.For(d.lookup), Rollback: undo},
		},
	}
}

// Lookup checks, and changes nothing: the pods of each node can resolve a Service.
func (d *DNS) Lookup() pipeline.Module {
	return pipeline.Module{Name: "dns", Tasks: []task.Task{
		task.RemoteTask{Name: "lookup", Desc: "Look up a Service", Hosts: cluster.Nodes, Prepare: task.If(d.want.PodsCanStart()), Action: action.For(func(h *runtime.Host) action.Wait {
			if stored := clusterDNSIn(d.want.Live.KubeletConfiguration); stored != nil {
				return d.lookupThrough(stored[0])
			}
			return d.lookup(h)
		})},
	}}
}

func (d *DNS) remove(objects ...kube.Ref) action.Action {
	return kube.Delete{API: d.api, Objects: objects}
}

func (d *DNS) configure(c *configMap) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if !c.write {
			return action.Plan{}, nil
		}
		return kube.Apply{API: d.api, Manifest: c.manifest(), Missing: c.missing}.Plan(ctx, h)
	})
}

func (d *DNS) rollout() kube.Rollout {
	workloads := []kube.Ref{coreDeployment}
	if d.want.Kubernetes.NodeLocalDNS {
		workloads = append(workloads, cacheDaemonSet)
	}
	return kube.Rollout{API: d.api, Workloads: workloads, DeadNodes: d.want.DeadNodes()}
}

// undo gives CoreDNS and the cache the Corefiles that they had, after new ones have failed.
func (d *DNS) undo(_ context.Context, h *runtime.Host) (action.Plan, error) {
	old := DNS{want: d.want, api: d.api, objects: d.objects}
	old.coreConfig, old.cacheConfig = d.coreConfig.previous(d.objects[coreConfigMap].ConfigMap), d.cacheConfig.previous(d.objects[cacheConfigMap].ConfigMap)
	var steps []action.Action
	if old.coreConfig.write {
		steps = append(steps, old.configure(&old.coreConfig), action.For(old.deployment))
	}
	if old.cacheConfig.write {
		steps = append(steps, old.configure(&old.cacheConfig), action.For(old.daemonSet))
	}
	if steps == nil {
		return action.Plan{}, nil
	}
	return action.Change("put the old Corefiles back\n", func(ctx context.Context) error {
		return d.api.OnFirstMaster(ctx, h.Runtime(), func(master *runtime.Host) error {
			for _, step := range append(steps, d.rollout()) {
				if err := action.Do(ctx, master, step); err != nil {
					return err
				}
			}
			return nil
		})
	}), nil
}
