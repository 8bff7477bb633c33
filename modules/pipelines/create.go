package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
)

// CreateCluster makes the hosts match the file.
func CreateCluster(r Request) (*operation.Operation, error) {
	return createCluster(r, mendingRounds), nil
}

// createCluster first mends the hosts, in a stage of its own, if they need that and rounds are left.
func createCluster(r Request, rounds int) *operation.Operation {
	q := inquire(r)
	q.explain = func(s *site) *preflight.Checks { return s.preflight }
	q.canMend = rounds > 0
	want := q.undecided()
	decide := func(r plan.Request, found survey.Found) (plan.Cluster, error) {
		if q.canMend && plan.NeedsMending(r, found) {
			return plan.Mend(r, found)
		}
		return plan.Create(r, found)
	}
	return &operation.Operation{
		Name:   "create cluster",
		Survey: []step{q.hosts(plan.NewOrOurs), q.finishRestarts, q.ownCluster, planInto(q, &want, decide)},
		Graph: func() *operation.Graph {
			if want.Mends {
				return q.site(want).mend(func() (*operation.Operation, error) { return createCluster(r, rounds-1), nil })
			}
			return q.site(want).create()
		},
	}
}

func (s *site) create() *operation.Graph {
	s.roll.Wary = s.want.Live != nil
	s.checkAddons(s.checkAll(metallb.Run{SetsProxyMode: true}))
	hooked, prepared, pushed := s.prepareHosts(s.claim())
	masters := s.supply(cluster.MasterGroup, []operation.Change{hooked}, pushed)
	api := s.startControlPlane(hooked, prepared, masters)
	// The workers are supplied while the control plane starts.
	workers := s.supply(cluster.WorkerGroup, masters.all())
	pods := s.Change(s.images.Rest(), workers.images)
	joined := s.Change(s.joins.Workers(), append(workers.all(), api.joined)...)
	s.startServices(api.settings, joined, pods)
	// It may restart the API servers, which nothing else should meet.
	s.Last(s.keys.After())
	s.Change(s.health(), s.Last(hooks.PostInstall(&s.want.Cluster)))
	return s.Graph
}

// supplied is a group of nodes that has what kubeadm needs.
type supplied struct{ kubelet, images operation.Change }

func (s supplied) all() []operation.Change { return []operation.Change{s.kubelet, s.images} }

func (s *site) supply(g cluster.Group, after []operation.Change, imagesAfter ...operation.Change) supplied {
	running := s.Change(s.containerd.Module(g.Where(s.hosts)), after...)
	return supplied{
		kubelet: s.Change(s.kubelets.Module(s.stock, g.Where(s.hosts)), after...),
		images:  s.Change(s.images.Core(g), append(imagesAfter, running)...),
	}
}

// controlPlane is an API that answers with the file's settings, and then on all its hosts.
type controlPlane struct{ settings, joined operation.Change }

func (s *site) startControlPlane(hooked, prepared operation.Change, masters supplied) controlPlane {
	installed := s.Change(s.etcd.Install(s.stock), hooked)
	members := s.Change(s.etcd.Module(), installed, prepared)
	tried := s.Change(s.trial.Module(), append(masters.all(), installed)...)
	keyed := s.Change(s.keys.Before(), tried, s.Change(s.etcd.Reconfigure(everyHost), members))
	started := s.Change(s.planes.Init(), keyed, s.Change(endpoint.Seed(s.want), hooked))
	s.Guard(operation.Safeguard{
		Change: members, Does: "checks that etcd holds no earlier cluster", Protects: []operation.Change{started},
		Needless: !s.want.Founds() || s.want.EtcdKind().AsPods(),
	})
	s.Change(s.etcd.Backups(), started)
	settings := s.Change(s.planes.Settings(), started)
	s.Guard(operation.Safeguard{
		Change: keyed, Does: "keeps the Secrets readable", Protects: []operation.Change{started, settings},
		Needless: s.want.Kubernetes.EncryptSecrets == s.want.HasOwnKeys(),
	})
	joined := s.Change(s.joins.Masters(), settings)
	s.Change(limit(certs.Timer(s.want.Spec), s.want.HasOwnLayout), joined)
	return controlPlane{settings, joined}
}

func (s *site) startServices(api, joined, pods operation.Change) {
	proxied := s.InOrder(joined, s.endpoint.Switch(), s.planes.Kubelets(), s.endpoint.Service())
	s.Change(s.profile(), proxied)
	ready := s.Change(s.nodesReady(), s.Change(s.bridge(), joined), s.Change(s.podNetwork(), proxied, pods))
	kubeconfig := s.Change(s.planes.Kubeconfig(), s.Change(nodes.Labels(s.api, everyHost), joined), ready)
	// These need no node, so they are there by the time that pods can run.
	names := []operation.Change{s.Change(s.dns.CoreDNS(), api), s.Change(s.dns.Cache(), api, pods)}
	guarded := s.Change(s.balancer.Setup(), api)
	runPods := func(after operation.Change) []operation.Change {
		return []operation.Change{s.Change(s.dns.Switch(), append(names, after)...), s.Change(s.balancer.Module(), guarded, after)}
	}
	beforeAddons := []operation.Change{s.Change(s.storage(), ready), s.Change(hooks.PostClusterInstall(&s.want.Cluster), kubeconfig)}
	if s.want.PodNetwork().LeftToUser {
		// Add-ons that bring the pod network cannot wait for any pod.
		runPods(s.Change(s.addons(), append(beforeAddons, names...)...))
	} else {
		s.Change(s.addons(), append(beforeAddons, runPods(ready)...)...)
	}
}

func everyHost(*runtime.Host) bool { return true }
