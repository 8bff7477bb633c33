package etcd

import (
	"context"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
)

// Install puts etcd's programs and certificates on the hosts, and its settings
// on those that have none. It starts nothing.
func (e Store) Install(stock *supply.Stock) pipeline.Module {
	// A member that runs gets its files from [Store.Reconfigure].
	unstarted := serviceHosts(e.want).Where(func(h *runtime.Host) bool {
		return !e.now.Host(h).Etcd.Data || !e.want.WasMember(h) || (e.wasStopped(h) && e.want.HasOwnLayout(h)) || e.want.Founds()
	})
	unset := serviceHosts(e.want).Where(func(h *runtime.Host) bool { return !e.now.Host(h).Etcd.Data || !e.now.Host(h).Etcd.Settings })
	return pipeline.Module{
		Name: "etcd-install",
		Tasks: slices.Concat(
			[]task.Task{
				task.RemoteTask{
					Name: "programs", Desc: "Install etcd's programs", Hosts: Hosts(e.want.Spec),
					Action: stock.Programs(kube.Scope, "etcd", "etcdctl", "etcdutl"), Attempts: 2, Timeout: cluster.TransferTimeout,
				},
				task.RemoteTask{Name: "external", Desc: "Send the external etcd's certificates", Hosts: externalClients(e.want.Spec), Action: externalFiles(e.want.Spec)},
			},
			e.certificateTasks(true),
			[]task.Task{
				task.RemoteTask{Name: "unit", Desc: "Write etcd's unit", Hosts: unstarted, Action: action.For(func(h *runtime.Host) action.Copy {
					return unitFile(e.now.Host(h).UnitProxy)
				})},
				task.RemoteTask{Name: "settings", Desc: "Write etcd's settings", Hosts: unset, Action: action.For(func(h *runtime.Host) action.Copy {
					return envFile(e.want.Spec, h.Host)
				})},
			},
		),
	}
}

// Certificates is the part of [Store.Install] that must precede kk's settings on inherited hosts.
func (e Store) Certificates() pipeline.Module {
	converts := e.want.ConvertsAny()
	external := task.RemoteTask{Name: "external", Desc: "Send the external etcd's certificates", Hosts: externalClients(e.want.Spec), Prepare: task.If(converts), Action: externalFiles(e.want.Spec)}
	return pipeline.Module{Name: "etcd-certificates", Tasks: append(e.certificateTasks(converts), external)}
}

// externalClients selects the control planes, if etcd is the user's.
func externalClients(spec cluster.Spec) task.Selector {
	return Hosts(spec).Where(func(*runtime.Host) bool { return !spec.ManagesEtcd() })
}

// Module makes each etcd host a healthy member: the first alone, the others as
// learners, one at a time. It follows [Store.Install].
func (e Store) Module() pipeline.Module {
	g := &growth{Store: e}
	started := serviceHosts(e.want).Where(func(h *runtime.Host) bool { return e.now.Host(h).Etcd.Data })
	seed := cluster.Masters.Where(e.want.IsSeed)
	return pipeline.Module{
		Name: "etcd",
		Tasks: []task.Task{
			e.startAll(),
			task.RemoteTask{Name: "found", Desc: "Start the first member", Hosts: g.founder, Action: action.Func(g.found)},
			task.RemoteTask{Name: "members", Desc: "List the members", Hosts: first(started), Action: action.Func(g.await)},
			task.RemoteTask{Name: "stale", Desc: "Remove the members of reinstalled hosts", Hosts: g.pending(), Parallel: 1, Action: action.Func(g.removeStale)},
			task.RemoteTask{Name: "join", Desc: "Add members", Hosts: g.pending(), Parallel: 1, Action: action.Func(g.join)},
			task.RemoteTask{Name: "health", Desc: "Wait until etcd is healthy", Hosts: task.Union(serviceHosts(e.want), first(externalClients(e.want.Spec).Where(e.want.HasOwnLayout))), Action: e.Healthy()},
			task.RemoteTask{
				Name: "empty", Desc: "Check that etcd holds no cluster", Hosts: seed, Prepare: task.If(!e.want.EtcdKind().AsPods()),
				Action: action.Wait{
					For: "etcd to say what it holds", Timeout: healthTimeout,
					Until: e.refuseUsed,
				},
			},
		},
	}
}

// startAll takes the members together, since none is healthy until most are up.
func (e Store) startAll() task.Task {
	started := serviceHosts(e.want).Where(func(h *runtime.Host) bool { return e.now.Host(h).Etcd.Data })
	return task.RemoteTask{Name: "start", Desc: "Start etcd", Hosts: started, Action: action.Service{Name: "etcd", State: action.Running, Enabled: new(true)}}
}

// Start is the part of [Store.Module] that needs no quorum.
func (e Store) Start() pipeline.Module {
	return pipeline.Module{Name: "etcd", Tasks: []task.Task{e.startAll()}}
}

// first narrows a selector to its first host that answers.
func first(hosts task.Selector) task.Selector {
	return func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		all, err := hosts.Where(func(h *runtime.Host) bool { return h.Conn() != nil })(ctx, rt)
		return all[:min(1, len(all))], err
	}
}

// Service is the running etcd, restarted if its program or settings have
// changed. It checks no quorum; [Store.Restart] does.
func Service() action.Service {
	return action.Service{
		Name: "etcd", State: action.Running, Enabled: new(true),
		RestartOn: []string{cluster.ProgramPath("etcd"), unitPath, EnvPath}, Scope: kube.Scope,
	}
}
