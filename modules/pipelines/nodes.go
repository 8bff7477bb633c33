package pipelines

import (
	"cmp"
	"context"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/host/reset"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/membership/leave"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
	"github.com/kubekeel/kubekeel/runtime"
)

// AddNodes joins the file's new hosts, and changes on the others only what must follow.
func AddNodes(r Request) (*operation.Operation, error) {
	q := inquire(r)
	q.explain = func(s *site) *preflight.Checks { return s.preflight }
	want := q.undecided()
	reachable := func() pipeline.Module {
		return surveying(q.decide("reachable", "Check that the new hosts answer", func(_ context.Context, rt *runtime.Runtime) error { return join.Reachable(want, rt) }))
	}
	return &operation.Operation{
		Name: "add nodes", SkipUnreachable: true,
		Survey: []step{q.hosts(plan.Ours), q.finishRestarts, q.ownCluster, planInto(q, &want, plan.Add), reachable},
		Graph:  func() *operation.Graph { return q.site(want).addNodes() },
	}, nil
}

func (s *site) addNodes() *operation.Graph {
	isNew := s.want.IsNew
	s.hosts = isNew
	s.checkAll(metallb.Run{})
	claimed := s.claim()
	hooked, prepared, pushed := s.prepareHosts(claimed, s.Change(hostos.Peers(s.want, s.now), claimed))
	fresh := s.supply(cluster.NodeGroup, []operation.Change{hooked}, pushed)
	pods := s.Change(s.images.Rest(), fresh.images)
	s.Change(pipeline.Module{Name: "helm", Tasks: []task.Task{s.stock.InstallHelm(cluster.Masters)}}, fresh.images)
	members := s.Change(s.etcd.Module(), s.Change(s.etcd.Install(s.stock), hooked), prepared)
	s.Change(limit(s.etcd.Backups(), isNew), members)
	settings := s.InOrder(members, limit(s.planes.Init(), isNew), s.planes.Settings())
	joined := s.Change(s.joins.Workers(), s.Change(s.joins.Masters(), append(fresh.all(), settings)...))
	s.Change(limit(certs.Timer(s.want.Spec), s.want.HasOwnLayout), joined)
	balanced := s.Change(s.endpoint.Switch(), joined)
	s.Change(s.profile(), balanced)
	ready := s.Change(s.nodesReady(), s.Change(s.bridge(), balanced), pods)
	s.Change(limit(s.dns.Lookup(), isNew), ready)
	s.Change(s.planes.Kubeconfig(), s.Change(nodes.Labels(s.api, isNew), balanced), ready)
	s.Change(s.health(), s.Last(limit(hooks.PostInstall(&s.want.Cluster), isNew)))
	return s.Graph
}

// DeleteNodes takes hosts out of the cluster, and wipes those that answer.
func DeleteNodes(names []string, drain nodes.Evict) Command {
	return func(r Request) (*operation.Operation, error) {
		r.Leaving = names
		q := inquire(r)
		want := leave.Plan{Cluster: q.undecided()}
		spare := func() pipeline.Module {
			return pipeline.Module{Name: "leave-check", Tasks: []task.Task{
				cluster.Decide("safe", "Check that the cluster can spare the hosts", func(ctx context.Context, rt *runtime.Runtime) error {
					s := q.site(want.Cluster)
					members, err := s.etcd.Managed(ctx, rt)
					if err == nil {
						want, err = leave.Decide(want.Cluster, members)
					}
					if err != nil {
						return err
					}
					services, err := kube.List[kube.Service](ctx, s.api.On(rt.Host(want.Live.Via)), kube.Services)
					return cmp.Or(err, want.KeepsAddresses(services))
				}),
			}}
		}
		return &operation.Operation{
			Name: "delete node", SkipUnreachable: true,
			Survey: []step{q.hosts(plan.Upgradable), q.finishRestarts, q.ownCluster, planInto(q, &want.Cluster, plan.Remove), spare},
			Graph:  func() *operation.Graph { return q.site(want.Cluster).deleteNodes(want, drain) },
		}, nil
	}
}

func (s *site) deleteNodes(want leave.Plan, drain nodes.Evict) *operation.Graph {
	d := leave.New(s.want, s.api, s.etcd, drain)
	stays := func(h *runtime.Host) bool { return want.WasMember(h) && !want.Leaves(h.Name) }
	// Halfway through an upgrade or a rotation, the stored settings fit no control plane for sure.
	isWhole := want.UpgradeBegun() == "" && !want.RotatesCA()
	unused := s.InOrder(s.Change(d.Drain()), limit(s.endpoint.Switch(), stays), limit(s.planes.Settings(), func(*runtime.Host) bool { return isWhole }))
	removed := s.Change(d.Etcd(), unused)
	wiped := s.Change(reset.Module(s.want, s.now, d.Hosts), removed)
	s.Guard(operation.Safeguard{Change: removed, Does: "takes the hosts out of etcd before they are wiped", Needless: !want.ShrinksEtcd, Protects: []operation.Change{wiped}})
	s.InOrder(wiped, d.Forget(), limit(hostos.Peers(s.want, s.now), stays), limit(s.bridge(), stays), limit(s.profile(), stays), limit(s.planes.Kubeconfig(), stays))
	return s.Graph
}
