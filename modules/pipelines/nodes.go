package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/host/reset"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/membership/leave"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/services/network"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/runtime"
)

// AddNodes joins the file's new hosts, and changes on the others only what must follow.
func AddNodes(s *cluster.State) (*operation.Operation, error) {
	s.KeepsSettings = true
	in := newInstall("add nodes", s, preflight.New(s))
	in.SkipUnreachable, in.hosts = true, s.IsNew
	survey := surveyAndMend(s, cluster.Ours)
	survey.Tasks = append(survey.Tasks, join.Reachable(s))
	in.checkAll(survey)

	claimed := in.Record(hostos.Claim(s))
	hooked, prepared, pushed := in.prepareHosts(claimed, in.Change(hostos.Peers(s), claimed))
	fresh := in.supply(cluster.NodeGroup, []operation.Change{hooked}, pushed)
	pods := in.Change(images.Rest(s), fresh.images)
	in.Change(pipeline.Module{Name: "helm", Tasks: []task.Task{s.InstallHelm(cluster.Masters)}}, fresh.images)

	members := in.Change(etcd.Module(s), in.Change(etcd.Install(s), hooked), prepared)
	in.Change(limit(etcd.Backups(s), s.IsNew), members)
	settings := in.InOrder(members, limit(controlplane.Init(s), s.IsNew), controlplane.Settings(s))
	joined := in.Change(join.Workers(s), in.Change(join.Masters(s), append(fresh.all(), settings)...))
	in.Change(certs.Timer(s), joined)

	balanced := in.Change(endpoint.Switch(s), joined)
	ready := in.Change(nodes.Ready(s), in.Change(network.Bridge(s), balanced), pods)
	in.Change(limit(in.dns.Lookup(), s.IsNew), ready)
	in.Change(controlplane.Kubeconfig(s), in.Change(nodes.Labels(s), balanced), ready)
	in.Last(limit(hooks.PostInstall(s.Cluster), s.IsNew))
	return in.Operation, nil
}

// DeleteNodes takes hosts out of the cluster, and wipes those that answer.
func DeleteNodes(names []string, drain nodes.Evict) operation.Stage {
	return func(s *cluster.State) (*operation.Operation, error) {
		op, d := &operation.Operation{Name: "delete node", SkipUnreachable: true}, leave.New(s, names, drain)
		stays := func(h *runtime.Host) bool { return s.IsMember(h) && !s.Leaves(h.Name) }
		// Halfway through an upgrade, the stored settings fit no control plane for sure.
		whole := func(h *runtime.Host) bool { return s.UpgradeBegun(h.Runtime()) == "" }
		op.Check(d.Check(), op.Check(surveyAndMend(s, cluster.Upgradable)))

		unused := op.InOrder(op.Change(d.Drain()), limit(endpoint.Switch(s), stays), limit(controlplane.Settings(s), whole))
		removed := op.Change(d.Etcd(), unused)
		wiped := op.Change(reset.Module(s, d.Hosts), removed)
		op.Guard(operation.Safeguard{Change: removed, Does: "takes the hosts out of etcd before they are wiped", Pending: d.HasMembers, Protects: []operation.Change{wiped}})
		op.InOrder(wiped, d.Forget(), limit(hostos.Peers(s), stays), limit(network.Bridge(s), stays), limit(controlplane.Kubeconfig(s), stays))
		return op, nil
	}
}
