// Package upgrade moves a live cluster to a later Kubernetes release, one minor at a time.
package upgrade

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Options are the flags of kk upgrade.
type Options struct {
	// Batch is how many workers are out at once.
	Batch int
	Drain nodes.Evict
	// UpgradeEtcd false leaves etcd at its version.
	UpgradeEtcd bool

	// done is the release of the hop before this one, in the same command.
	done config.Version
}

// Hop is the step to the next release on the way. Its modules follow [Hop.Plan].
type Hop struct {
	Options
	s *cluster.State
	// later are the releases after this one.
	later []config.Version
	// moves says that a control plane or etcd has yet to get this hop's versions.
	moves bool
	// applied says that kubeadm upgrade apply has run.
	applied bool
	// walked holds the nodes that came through their batch, or would have.
	walked task.PerHost[bool]
}

// New returns the next hop of a cluster.
func New(s *cluster.State, o Options) *Hop {
	o.Drain.API = s.API
	return &Hop{Options: o, s: s}
}

// Next returns the options of the following hop, if there is one and the selection ends this one.
func (u *Hop) Next() (o Options, more bool) {
	o = u.Options
	o.done = u.s.KubernetesRelease()
	return o, len(u.later) > 0 && u.s.Selects("end", "record")
}

// NeedsBackup reports whether the hop begins with one. A hop that has begun has one, of a cluster that was still whole.
func (u *Hop) NeedsBackup(*runtime.Runtime) bool {
	return u.moves && u.s.Etcd.Type != config.EtcdExternal
}

// IsUnmarked reports whether a control plane or etcd is to change, and no host says so yet.
func (u *Hop) IsUnmarked(*runtime.Runtime) bool { return u.moves }

// HasOldAPI reports whether no control plane has come as far as this hop.
func (u *Hop) HasOldAPI(*runtime.Runtime) bool {
	return cluster.Newer(u.s.Versions.Kubernetes, u.s.Live.Version)
}

// HasOldSettings reports whether the settings that follow the last control plane are still an earlier release's.
func (u *Hop) HasOldSettings(rt *runtime.Runtime) bool {
	return u.HasOldAPI(rt) || cluster.Newer(u.s.Versions.Kubernetes, u.s.Live.Applied.Images().Version)
}

// behind reports whether h has yet to finish this hop.
func (u *Hop) behind(h *runtime.Host) bool {
	return u.s.IsMember(h) && u.s.Host(h).Versions != u.s.Versions
}

// getsKubernetes reports whether h has yet to get this hop's release.
func (u *Hop) getsKubernetes(h *runtime.Host) bool {
	return u.s.IsMember(h) && u.s.Host(h).Versions.Kubernetes != u.s.Versions.Kubernetes
}

// BackupPath is where the snapshot before this hop goes, or "" if none is needed.
func (u *Hop) BackupPath() string {
	if !u.NeedsBackup(nil) {
		return ""
	}
	return filepath.Join(u.s.WorkDir, "backups", fmt.Sprintf("%s-before-%s-%s.tar.gz", u.s.Name, u.s.Versions.Kubernetes, time.Now().UTC().Format("20060102-150405")))
}

// Begin notes the hop on the hosts, so that no other command takes them for whole,
// and installs the new kubeadm.
func (u *Hop) Begin() pipeline.Module {
	s := u.s
	holders := task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool { return s.HoldsState(h) && u.behind(h) })
	return pipeline.Module{Name: "begin", Tasks: []task.Task{
		task.RemoteTask{Name: "record", Desc: "Record that the upgrade has begun", Hosts: holders, Action: s.Amend("an upgrade has begun", func(r *cluster.Record) {
			r.Upgrading = s.Versions.Kubernetes
		})},
		task.RemoteTask{Name: "kubeadm", Desc: "Install kubeadm", Hosts: cluster.Nodes, Action: s.Programs(kube.Scope, "kubeadm"), Attempts: 2, Timeout: cluster.TransferTimeout},
	}}
}

// Etcd upgrades one member at a time.
func (u *Hop) Etcd() pipeline.Module {
	s := u.s
	members := etcd.Hosts(s).Where(s.IsMember)
	m := pipeline.Module{Name: "etcd", Batch: 1, Tasks: []task.Task{
		task.RemoteTask{Name: "programs", Desc: "Install etcd's programs", Hosts: members, Action: s.Programs(kube.Scope, "etcd", "etcdctl", "etcdutl"), Attempts: 2, Timeout: cluster.TransferTimeout},
	}}
	switch s.Etcd.Type {
	case config.EtcdKubeKey:
		m.Tasks = append(m.Tasks, task.RemoteTask{Name: "restart", Desc: "Upgrade etcd", Hosts: members, Action: etcd.Restart(s)})
	case config.EtcdKubeadm:
		m.Tasks = append(m.Tasks, task.RemoteTask{Name: "restart", Desc: "Upgrade etcd", Hosts: members, Action: controlplane.Etcd(s)})
	}
	return m
}

// ControlPlanes upgrades one at a time, and all before any kubelet: none may be newer than an API server.
func (u *Hop) ControlPlanes() pipeline.Module {
	s := u.s
	masters := cluster.Masters.Where(u.getsKubernetes)
	isFirst := task.When(func() bool { return !u.applied })
	return pipeline.Module{Name: "control-planes", Batch: 1, Tasks: []task.Task{
		// An API server takes a while to find an etcd that has restarted.
		task.RemoteTask{Name: "serving", Desc: "Wait for the API", Hosts: masters, Action: staticpod.Await(s)},
		task.RemoteTask{Name: "certificates", Desc: "Renew the control plane's certificates", Hosts: masters, Action: certs.RenewControlPlane(s)},
		task.RemoteTask{Name: "manifests", Desc: "Upgrade the control plane", Hosts: masters, Action: controlplane.Apply(s), Timeout: 20 * time.Minute},
		// kubeadm 1.34 takes the runtime's socket off this node's object, and then needs it in the node's files.
		task.RemoteTask{
			Name: "files", Desc: "Upgrade the node's own files", Hosts: masters, Prepare: isFirst, Attempts: 2,
			Action: action.For(func(*runtime.Host) action.Action { return kubelet.Upgrade(s.KubernetesRelease()) }),
		},
		task.RemoteTask{
			Name: "kubeadm", Desc: "Upgrade kubeadm's objects", Hosts: masters, Prepare: isFirst, Attempts: 2,
			Action:  action.For(func(*runtime.Host) action.Action { return kubeadm.UpgradeCluster(s.KubernetesRelease()) }),
			Observe: func(_ *runtime.Host, o task.Outcome) { u.applied = u.applied || o.Err == nil },
		},
		task.RemoteTask{Name: "ready", Desc: "Wait for the control plane", Hosts: masters, Action: staticpod.Await(s)},
	}}
}

// Proxy waits for the kube-proxy that the stored settings have brought.
func (u *Hop) Proxy() pipeline.Module {
	s := u.s
	return pipeline.Module{Name: "kube-proxy", Tasks: []task.Task{task.RemoteTask{
		Name: "ready", Desc: "Wait for kube-proxy", Hosts: s.FirstMaster,
		// The pod of a dead node holds a DaemonSet's update up until that node is back.
		Prepare: func(_ context.Context, h *runtime.Host) (bool, error) {
			return !s.Kubernetes.DisableKubeProxy && len(s.DeadNodes(h.Runtime())) == 0, nil
		},
		Action: kube.Rollout{API: s.API, Namespace: "kube-system", Workloads: []string{"daemonset/kube-proxy"}},
	}}}
}

// End lets the kubelets collect the old images, and notes that the hop is done.
func (u *Hop) End() pipeline.Module {
	s := u.s
	return pipeline.Module{Name: "end", Tasks: []task.Task{
		task.RemoteTask{Name: "unpin", Desc: "Unpin the old images", Hosts: cluster.Nodes, Action: images.Unpin(s)},
		cluster.Decide("whole", "Check that every control plane has come along", func(_ context.Context, rt *runtime.Runtime) error {
			for _, h := range rt.Role(config.RoleControlPlane) {
				if u.behind(h) && !u.walked.Get(h) {
					return fmt.Errorf("%s is not upgraded\n  Mend what failed there, then run the same command again.", h.Name)
				}
			}
			return nil
		}),
		task.RemoteTask{Name: "record", Desc: "Record that the upgrade has ended", Action: action.For(func(h *runtime.Host) action.Action {
			return s.Amend("the upgrade has ended", func(r *cluster.Record) {
				if r.Upgrading = ""; !h.Has(config.RoleKubernetes) {
					r.Versions = s.Versions
				}
			})
		})},
	}}
}
