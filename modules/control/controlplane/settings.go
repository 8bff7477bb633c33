package controlplane

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
)

// Settings brings the control planes that run, one at a time, to the file's
// settings, and then stores those for the nodes that join.
func (cp Planes) Settings() pipeline.Module {
	members := cp.members()
	return pipeline.Module{
		Name: "settings",
		Tasks: []task.Task{
			task.RemoteTask{Name: "keys", Desc: "Bring back lost keys", Hosts: members, Action: action.Func(cp.mendKeys)},
			task.RemoteTask{Name: "names", Desc: "Set the names in the API's certificate", Hosts: members, Action: action.Func(cp.setNames)},
			cp.roll.Task(task.RemoteTask{Name: "apply", Desc: "Apply the control plane's settings", Hosts: members, Action: cp.Apply()}, cp.want.InService),
			task.RemoteTask{
				Name: "store", Desc: "Store the cluster's settings", Hosts: cp.api.FirstMaster, Action: action.Func(cp.storeSettings), Attempts: 5,
				Timeout: roll.Timeout + time.Duration(len(cp.want.Hosts))*time.Minute,
			},
		},
	}
}

func (cp Planes) setNames(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if cp.want.Inherits(h) {
		text, err := kubeadmConfig(cp.want, h)
		if err != nil {
			return action.Plan{}, err
		}
		if stays, err := cp.staysAsAdopted(ctx, h, text); err != nil || stays {
			return action.Plan{}, err
		}
	}
	return certs.SetNames(certificateNames(cp.want, h)).Plan(ctx, h)
}

// Mend is the part of [Planes.Settings] that an API which does not answer may need.
func (cp Planes) Mend() pipeline.Module {
	// What a stopped containerd lacks is known only in the next round.
	hasImages := func(h *runtime.Host) bool { return !cp.want.IsStopped("containerd")(h) }
	return pipeline.Module{Name: "settings", Tasks: []task.Task{
		task.RemoteTask{Name: "keys", Desc: "Bring back lost keys", Hosts: cp.members(), Action: action.Func(cp.mendKeys)},
		task.RemoteTask{Name: "files", Desc: "Bring back lost files", Hosts: cp.members(), Action: action.Func(cp.mendFiles)},
		cp.roll.Task(task.RemoteTask{Name: "apply", Desc: "Bring back the control plane's manifests", Hosts: cp.members(), Action: cp.Revive()}, cp.want.InService),
		task.RemoteTask{Name: "api", Desc: "Bring back the API server", Hosts: cp.members().Where(hasImages), Action: cp.pods.Wake(), Timeout: roll.Timeout},
	}}
}

// members leaves out the seed, which has just been given the settings.
func (cp Planes) members() task.Selector {
	return cluster.Masters.Where(func(h *runtime.Host) bool { return cp.want.InService(h) && !cp.want.Leaves(h.Name) })
}

// Kubelets applies changed kubelet settings to one node at a time, the control planes first. It follows [Planes.Settings].
func (cp Planes) Kubelets() pipeline.Module {
	rolled := func(name, desc string, hosts task.Selector) task.Task {
		return cp.roll.Task(task.RemoteTask{
			Name: name, Desc: desc, Hosts: hosts.Where(cp.now.IsMember), Action: cp.Kubelet(), Rollback: action.Func(cp.unstoreKubelets),
		}, cp.want.InService)
	}
	return pipeline.Module{Name: "kubelet-settings", Tasks: []task.Task{
		rolled("control-planes", "Apply the kubelets' settings", cluster.Masters),
		rolled("workers", "Apply the workers' kubelet settings", cluster.Workers),
	}}
}

// Kubelet gives a node's kubelet the stored settings, if it has others.
func (cp Planes) Kubelet() action.Action { return cp.withDigest(cp.kubelets.Refresh) }

// UpgradeKubelet gives a node's kubelet the files of the plan's release, with the stored settings.
func (cp Planes) UpgradeKubelet() action.Action { return cp.withDigest(cp.kubelets.Upgrade) }

func (cp Planes) withDigest(build func(digest string) action.Action) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		digest, err := kubeletDigest(cp.want, h.Runtime())
		if err != nil {
			return action.Plan{}, err
		}
		return build(digest).Plan(ctx, h)
	})
}

// kubeletDigest stands for the settings that kubeadm now gives a kubelet.
func kubeletDigest(want plan.Cluster, rt *runtime.Runtime) (string, error) {
	shared, err := SharedSettings(want, rt)
	return fmt.Sprintf("%s %x", want.Versions.Kubernetes, sha256.Sum256([]byte(shared.Kubelet))), err
}
