package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/operation"
)

// mendingRounds is two, since only a containerd that runs can tell which images it lacks.
const mendingRounds = 2

// mend brings back what has stopped on the hosts, and needs no API for that. Its modules have the names
// of those in [site.create], of which they are the parts that disturb nothing that runs.
func (s *site) mend(next operation.Stage) *operation.Graph {
	members := s.want.InService
	s.Check(join.Check(s.want))
	s.Check(etcd.Check(s.want))
	s.Check(limit(s.stock.Check(s.balancer.Settings), members))
	system := s.Change(limit(hostos.Essentials(s.want, s.now), members))
	running := s.InOrder(system,
		s.containerd.Module(cluster.NodeGroup.Where(s.want.IsStopped("containerd"))),
		s.images.Core(cluster.NodeGroup.Where(members)),
		s.kubelets.Module(s.stock, cluster.NodeGroup.Where(s.want.IsStopped("kubelet"))))
	stored := s.InOrder(system, limit(s.etcd.Install(s.stock), members), s.etcd.Start(), s.etcd.Reconfigure(s.want.IsStopped("etcd")))
	if s.want.Live == nil {
		s.Change(s.planes.Mend(), running, stored)
	}
	s.Next = next
	return s.Graph
}
