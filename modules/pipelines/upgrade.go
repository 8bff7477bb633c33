package pipelines

import (
	"errors"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/host/docker"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/modules/upgrade"
)

// Upgrade takes the cluster to the wanted release, in a stage for each hop.
func Upgrade(o upgrade.Options) Command {
	return func(r Request) (*operation.Operation, error) {
		if o.Batch < 1 {
			return nil, errors.New("--batch must be at least 1")
		}
		course := plan.Course{WithEtcd: o.WithEtcd}
		if b := r.Supplier.AtHand(); b != nil {
			course.Held = b.Releases()
		}
		return hop(r, course, o), nil
	}
}

func hop(r Request, course plan.Course, o upgrade.Options) *operation.Operation {
	q := inquire(r)
	want := plan.Hop{Cluster: q.undecided()}
	decide := func(r plan.Request, found survey.Found) (plan.Hop, error) { return plan.NextHop(r, found, course) }
	newKubelet := func() pipeline.Module { return surveying(q.site(q.undecided()).pods.AwaitNewKubelet()) }
	return &operation.Operation{
		Name:   "upgrade",
		Survey: []step{q.hosts(plan.Upgradable), q.finishRestarts, newKubelet, q.ownCluster, planInto(q, &want, decide)},
		Graph: func() *operation.Graph {
			g := q.site(want.Cluster).upgrade(want, o)
			if next := course; want.GoesOn() {
				next.Done = want.KubernetesRelease()
				g.Next = func() (*operation.Operation, error) { return hop(r, next, o), nil }
			}
			return g
		},
	}
}

func (s *site) upgrade(want plan.Hop, o upgrade.Options) *operation.Graph {
	s.roll.AfterUndo = nodes.Uncordon(s.api)
	move := docker.Move{Want: s.want, API: s.api, Stock: s.stock, Kubelets: s.kubelets, Pods: s.pods, Roll: s.roll}
	hop := upgrade.New(want, upgrade.Parts{
		Now: s.now, API: s.api, Stock: s.stock, Store: s.etcd, Pods: s.pods, Planes: s.planes, Kubelets: s.kubelets, Runtime: s.containerd, Images: s.images,
		Endpoint: s.endpoint, Docker: move,
	}, o)
	_, balancer := s.checkCluster(metallb.Run{Upgrades: true})
	listed := s.Check(s.stock.Check(s.balancer.Settings), balancer)
	s.Check(hop.Check(), listed)
	s.checkAddons(listed)
	s.Check(registry.Check(s.want.Spec, s.stock), listed)

	saved := s.backUp(want.Versions.Kubernetes, want.NeedsBackup())
	begun := s.InOrder(saved, s.push(), s.images.Core(cluster.NodeGroup), s.images.Rest(), move.Images(), s.trial.Module(), s.dns.Budget(), hop.Begin())
	// The earlier tool's scripts go before the programs that they call.
	inherited := s.want.Converts
	prepared := s.InOrder(begun, limit(hostos.Module(s.want, s.now), inherited), s.etcd.Certificates(), limit(s.etcd.Backups(), inherited), limit(certs.Timer(s.want.Spec), inherited))
	members := s.Change(hop.Etcd(), prepared)
	planes := s.Change(hop.ControlPlanes(), members)
	stored := s.Change(s.planes.Settings(), planes)
	masters := s.InOrder(stored, s.planes.Kubeconfig(), s.dns.Rescue(want.DrainsAny()), hop.Nodes(cluster.MasterGroup))
	workers := s.Change(hop.Nodes(cluster.WorkerGroup), masters)
	s.InOrder(workers, s.endpoint.Switch(), s.profile(), hop.Proxy(), s.podNetwork(), s.dns.Spread(want.DrainsAny()),
		s.dns.CoreDNS(), s.dns.Cache(), s.dns.Switch(), s.balancer.Setup(), s.balancer.Module(), s.storage(), hop.End(), s.health())

	hopping := []operation.Change{begun, members, planes, stored, masters, workers}
	s.Guard(operation.Safeguard{Change: saved, Does: "saves the cluster before the hop", Needless: !want.NeedsBackup(), Protects: hopping})
	s.Guard(operation.Safeguard{Change: begun, Does: "marks the hop on the hosts and installs kubeadm", Needless: !want.Begins, Protects: hopping})
	s.Guard(operation.Safeguard{Change: prepared, Does: "replaces the earlier tool's scripts", Needless: !want.ConvertsAny(), Protects: hopping[1:]})
	s.Guard(operation.Safeguard{Change: planes, Does: "must precede the new release's settings", Needless: !want.HasOldAPI(), Protects: []operation.Change{stored}})
	s.Guard(operation.Safeguard{Change: stored, Does: "must precede the new kubelets", Needless: !want.HasOldSettings(), Protects: []operation.Change{masters, workers}})
	return s.Graph
}
