// Package upgrade moves a live cluster to a later Kubernetes release, one minor at a time.
package upgrade

import (
	"context"
	"fmt"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/docker"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Options are the flags of kk upgrade.
type Options struct {
	// Batch is how many workers are out at once.
	Batch int
	Drain nodes.Evict
	// WithEtcd false leaves etcd at its version.
	WithEtcd bool
}

// Parts are the subjects that a hop takes along.
type Parts struct {
	Now      *progress.Hosts
	API      kube.API
	Stock    *supply.Stock
	Store    etcd.Store
	Pods     staticpod.Pods
	Planes   controlplane.Planes
	Kubelets kubelet.Kubelets
	Runtime  containerd.Runtime
	Images   images.Images
	Endpoint endpoint.Balancers
	Docker   docker.Move
}

// Hop is the step to the next release on the way.
type Hop struct {
	Options
	Parts
	want plan.Hop

	// applied says that kubeadm upgrade apply has run.
	applied bool
	// walked holds the nodes that came through their batch, or would have.
	walked task.PerHost[bool]
}

// New returns the modules of a hop.
func New(want plan.Hop, parts Parts, o Options) *Hop {
	o.Drain.API, o.Drain.Displaced = parts.API, &nodes.Displaced{}
	return &Hop{Options: o, Parts: parts, want: want}
}

// Check refuses now what would stop the upgrade later: an item that a later hop
// lacks, or an etcd that cannot spare a member.
func (u *Hop) Check() pipeline.Module {
	return pipeline.Module{Name: "plan", Required: true, Tasks: []task.Task{
		task.LocalTask{Name: "route", Desc: "Check the whole way", Timeout: cluster.TransferTimeout, Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
			if err := u.Stock.VerifyAhead(ctx, rt, u.want.Later); err != nil {
				return action.Plan{}, err
			}
			return action.Plan{}, u.checkEtcd(ctx, rt)
		}},
		task.RemoteTask{Name: "etcd-v2", Desc: "Check that etcd holds no data of its v2 API", Hosts: etcd.Hosts(u.want.Spec).Where(u.want.LeavesEtcdV2), Action: action.Look(u.Store.CheckV2)},
	}}
}

func (u *Hop) checkEtcd(ctx context.Context, rt *runtime.Runtime) error {
	if !u.want.Begins {
		return nil
	}
	members, err := u.Store.Managed(ctx, rt)
	for _, m := range members {
		if _, refused := members.CanRestart(m); refused != nil {
			return refused
		}
	}
	return err
}

// Begin notes the hop on the hosts, so that no other command takes them for whole,
// and installs the new kubeadm.
func (u *Hop) Begin() pipeline.Module {
	holders := task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool { return u.want.HoldsState(h.Host) && u.want.IsBehind(h) })
	return pipeline.Module{Name: "begin", Tasks: []task.Task{
		task.RemoteTask{Name: "record", Desc: "Record that the upgrade has begun", Hosts: holders, Action: u.Now.Amend("an upgrade has begun", func(r *survey.Record) {
			r.Upgrading = u.want.Versions.Kubernetes
		})},
		task.RemoteTask{Name: "kubeadm", Desc: "Install kubeadm", Hosts: cluster.Nodes, Action: u.Stock.Programs(kube.Scope, "kubeadm"), Attempts: 2, Timeout: cluster.TransferTimeout},
	}}
}

// Etcd upgrades one member at a time.
func (u *Hop) Etcd() pipeline.Module {
	members := etcd.Hosts(u.want.Spec).Where(u.want.WasMember)
	m := pipeline.Module{Name: "etcd", Batch: 1, Tasks: []task.Task{
		task.RemoteTask{Name: "v2-log", Desc: "Get etcd past its requests of the v2 API", Hosts: members.Where(u.want.LeavesEtcdV2), Action: action.Func(u.Store.PassV2Log), Timeout: roll.Timeout},
		task.RemoteTask{Name: "programs", Desc: "Install etcd's programs", Hosts: members, Action: u.Stock.Programs(kube.Scope, "etcd", "etcdctl", "etcdutl"), Attempts: 2, Timeout: cluster.TransferTimeout},
	}}
	switch kind := u.want.EtcdKind(); {
	case kind.AsService():
		m.Tasks = append(m.Tasks, task.RemoteTask{Name: "restart", Desc: "Upgrade etcd", Hosts: members, Action: u.Store.Restart(), Timeout: roll.Timeout})
	case kind.AsPods():
		m.Tasks = append(m.Tasks, task.RemoteTask{Name: "restart", Desc: "Upgrade etcd", Hosts: members, Action: u.Planes.Etcd(), Timeout: roll.Timeout})
	}
	return m
}

// ControlPlanes upgrades one at a time, and all before any kubelet: none may be newer than an API server.
func (u *Hop) ControlPlanes() pipeline.Module {
	masters := cluster.Masters.Where(u.want.GetsKubernetes)
	isFirst := task.When(func() bool { return !u.applied })
	return pipeline.Module{Name: "control-planes", Batch: 1, Tasks: []task.Task{
		// An API server takes a while to find an etcd that has restarted.
		task.RemoteTask{Name: "serving", Desc: "Wait for the API", Hosts: masters, Action: u.Pods.Await()},
		task.RemoteTask{Name: "certificates", Desc: "Renew the control plane's certificates", Hosts: masters, Action: certs.RenewControlPlane(u.want.Spec)},
		task.RemoteTask{Name: "manifests", Desc: "Upgrade the control plane", Hosts: masters, Action: u.Planes.Apply(), Timeout: roll.Timeout},
		// kubeadm 1.34 takes the runtime's socket off this node's object, and then needs it in the node's files.
		task.RemoteTask{
			Name: "files", Desc: "Upgrade the node's own files", Hosts: masters, Prepare: isFirst, Attempts: 2,
			Action: u.Kubelets.Upgrade(""),
		},
		task.RemoteTask{
			Name: "kubeadm", Desc: "Upgrade kubeadm's objects", Hosts: masters, Prepare: isFirst, Attempts: 2,
			Action:  kubeadm.UpgradeCluster(u.want.KubernetesRelease()),
			Observe: func(_ *runtime.Host, o task.Outcome) { u.applied = u.applied || o.Err == nil },
		},
		task.RemoteTask{Name: "ready", Desc: "Wait for the control plane", Hosts: masters, Action: u.Pods.Await()},
	}}
}

// Proxy waits for the kube-proxy that the stored settings have brought.
func (u *Hop) Proxy() pipeline.Module {
	return pipeline.Module{Name: "kube-proxy", Tasks: []task.Task{task.RemoteTask{
		Name: "ready", Desc: "Wait for kube-proxy", Hosts: u.API.FirstMaster,
		// The pod of a dead node holds a DaemonSet's update up until that node is back.
		Prepare: task.If(!u.want.Kubernetes.DisableKubeProxy && u.want.DeadNodes() == 0),
		Action:  kube.Rollout{API: u.API, Workloads: []kube.Ref{kube.Proxy}},
	}}}
}

// End lets the kubelets collect the old images, and notes that the hop is done.
func (u *Hop) End() pipeline.Module {
	return pipeline.Module{Name: "end", Tasks: []task.Task{
		task.RemoteTask{Name: "unpin", Desc: "Unpin the old images", Hosts: cluster.Nodes, Action: u.Images.Unpin()},
		cluster.Decide("whole", "Check that every control plane has come along", func(_ context.Context, rt *runtime.Runtime) error {
			for _, h := range rt.Role(config.RoleControlPlane) {
				if u.want.IsBehind(h) && !u.walked.Get(h) {
					return fmt.Errorf("%s is not upgraded\n  Mend what failed there, then run the same command again.", h.Name)
				}
			}
			return nil
		}),
		task.RemoteTask{Name: "record", Desc: "Record that the upgrade has ended", Action: action.For(func(h *runtime.Host) action.Action {
			return u.Now.Amend("the upgrade has ended", func(r *survey.Record) {
				if r.Upgrading = ""; !h.Has(config.RoleKubernetes) {
					r.Versions, r.Inherited = u.want.Versions, false
				}
			})
		})},
	}}
}
