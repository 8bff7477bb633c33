package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/encryption"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/control/trial"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/host/packages"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/services/addons"
	"github.com/kubekeel/kubekeel/modules/services/dns"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
	"github.com/kubekeel/kubekeel/modules/services/network"
	"github.com/kubekeel/kubekeel/modules/services/storage"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/runtime"
)

// site is a plan, the subjects that are built on it, and the graph of their modules.
type site struct {
	*operation.Graph
	want  plan.Cluster
	now   *progress.Hosts
	api   kube.API
	stock *supply.Stock
	roll  *roll.Roll

	containerd containerd.Runtime
	kubelets   kubelet.Kubelets
	trial      trial.Trial
	images     images.Images
	etcd       etcd.Store
	pods       staticpod.Pods
	planes     controlplane.Planes
	keys       *encryption.Keys
	endpoint   endpoint.Balancers
	joins      join.Joins
	dns        *dns.DNS
	balancer   *metallb.MetalLB
	preflight  *preflight.Checks

	// look adds a check.
	look func(pipeline.Module, ...operation.Check) operation.Check
	// hosts, if set, limits what prepares a host.
	hosts func(*runtime.Host) bool
}

func (q *inquiry) site(want plan.Cluster) *site {
	s := &site{Graph: &operation.Graph{}, want: want, now: progress.New(want), api: q.api}
	s.api.Prefer, s.api.Helm = s.now.CanAsk, want.ProgramPath("helm")
	s.stock = supply.New(want, s.now, q.Supplier)
	s.End = s.stock.Close
	s.roll = roll.New(want.Spec)
	s.containerd = containerd.New(want, s.now, s.stock, s.roll)
	s.kubelets = kubelet.New(want, s.api, s.roll)
	s.images = images.New(want, s.now, s.stock, s.containerd)
	s.etcd = etcd.New(want, s.now, etcd.Etcdctl{Spec: want.Spec}, s.roll)
	s.pods = staticpod.New(want, s.now, s.api, s.etcd, s.roll)
	s.planes = controlplane.New(want, s.now, s.api, s.etcd, s.roll)
	s.keys = encryption.New(want, s.now, s.api, s.pods, s.roll)
	s.trial = trial.New(want, s.now)
	s.endpoint = endpoint.New(want, s.now, s.pods, s.kubelets, s.roll)
	s.joins = join.New(want, s.now, s.api, s.etcd, s.pods, s.planes)
	s.dns = dns.New(want, s.api, s.roll)
	s.balancer = metallb.New(want, s.api, s.stock)
	s.preflight = preflight.New(want, s.now, s.stock, s.balancer.Settings, q.Findings)
	s.look = s.Check
	return s
}

func (s *site) with(fill func(*site)) *operation.Graph {
	fill(s)
	return s.Graph
}

// unplanned is the graph of an operation that has nothing to decide.
func (q *inquiry) unplanned(fill func(*site)) func() *operation.Graph {
	return func() *operation.Graph { return q.site(q.undecided()).with(fill) }
}

// checkCluster returns all its checks, and the one that decides whether MetalLB is kk's to install.
func (s *site) checkCluster(run metallb.Run) (all []operation.Check, balancer operation.Check) {
	balancer = s.look(s.balancer.Check(run))
	return []operation.Check{s.look(join.Check(s.want)), s.look(etcd.Check(s.want)), s.look(s.trial.Check()), s.look(s.dns.Check()), balancer}, balancer
}

// checkSupply returns its checks, of which the first lists what the hosts lack.
func (s *site) checkSupply(after ...operation.Check) []operation.Check {
	listed := s.look(s.stock.Check(s.balancer.Settings), after...)
	return []operation.Check{listed, s.look(limit(packages.Check(s.want, s.stock), s.hosts), listed), s.look(registry.Check(s.want.Spec, s.stock), listed)}
}

// checkAll returns the check that lists what the hosts lack.
func (s *site) checkAll(run metallb.Run) operation.Check {
	_, balancer := s.checkCluster(run)
	return s.checkSupply(s.look(s.preflight.Module(), balancer))[0]
}

func (s *site) checkAddons(listed operation.Check) operation.Check {
	return s.look(addons.Check(s.want, s.api, s.stock), listed)
}

func (s *site) claim() operation.Change { return s.Record(hostos.Claim(s.now)) }

// prepareHosts returns the hooks, after which programs may arrive, and the
// operating system and the registry, after which they may start.
func (s *site) prepareHosts(claimed operation.Change, more ...operation.Change) (hooked, prepared, pushed operation.Change) {
	preInstall := hooks.PreInstall(&s.want.Cluster)
	if len(preInstall.Tasks) > 0 {
		preInstall.Tasks = append(preInstall.Tasks, s.now.LookAgain())
	}
	hooked = s.Change(limit(preInstall, s.hosts), claimed)
	installed := s.Change(limit(packages.Install(s.want, s.stock), s.hosts), hooked)
	system := hostos.Module(s.want, s.now)
	// The checks that had to wait for it precede all that listens on a port.
	system.Tasks = append(system.Tasks, s.preflight.Again())
	prepared = s.Change(limit(system, s.hosts), append(more, installed)...)
	return hooked, prepared, s.Change(s.push(), prepared)
}

func (s *site) asked() status.Parts {
	return status.Parts{Now: s.now, API: s.api, Store: s.etcd, Pods: s.pods}
}

func (s *site) health() pipeline.Module     { return status.Closing(s.want, s.asked(), s.hosts) }
func (s *site) profile() pipeline.Module    { return cis.Module(s.want, s.now, s.api) }
func (s *site) push() pipeline.Module       { return registry.Push(s.want.Spec, s.stock) }
func (s *site) bridge() pipeline.Module     { return network.Bridge(s.want, s.now, s.api) }
func (s *site) nodesReady() pipeline.Module { return nodes.Ready(s.want.Spec, s.now, s.api) }
func (s *site) storage() pipeline.Module    { return storage.Module(s.want, s.now, s.api, s.stock) }
func (s *site) addons() pipeline.Module     { return addons.Module(s.want.Spec, s.api, s.stock) }

func (s *site) podNetwork() pipeline.Module {
	return network.Plugin{Want: s.want, API: s.api, Stock: s.stock, Roll: s.roll, Paths: status.Paths(s.want, s.asked())}.Module()
}

func limit(m pipeline.Module, hosts func(*runtime.Host) bool) pipeline.Module {
	m.Limit = hosts
	return m
}
