// Package etcd runs etcd as a service, and reads and changes the members of
// any etcd that a cluster has. No function here lets a step cost the quorum.
package etcd

import (
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
)

// Where the service's files are, as in KubeKey.
const (
	EnvPath  = "/etc/etcd.env"
	unitPath = "/etc/systemd/system/etcd.service"
)

// Store is a cluster's etcd.
type Store struct {
	want  plan.Cluster
	now   *progress.Hosts
	admin Admin
	roll  *roll.Roll
}

// New returns the Store of a run.
func New(want plan.Cluster, now *progress.Hosts, admin Admin, r *roll.Roll) Store {
	return Store{want, now, admin, r}
}

// Hosts selects the hosts that have etcdctl: those that are to be members or,
// for an external etcd, the control planes.
func Hosts(spec cluster.Spec) task.Selector { return task.Role(spec.EtcdKind().Role()) }

// First selects the first of [Hosts], on which a new etcd starts.
func First(spec cluster.Spec) task.Selector { return first(Hosts(spec)) }

// serviceHosts selects the hosts on which kk itself runs etcd.
func serviceHosts(want plan.Cluster) task.Selector {
	return Hosts(want.Spec).Where(func(h *runtime.Host) bool { return want.EtcdKind().AsService() && want.Answers(h) })
}
