// Package controlplane runs kubeadm init, and hands out the kubeconfig.
package controlplane

import (
	"cmp"
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	configPath   = "/etc/kubernetes/kubeadm-config.yaml"
	auditLogPath = "/var/log/kubernetes/audit/audit.log"
)

// Planes are the control planes.
type Planes struct {
	want     plan.Cluster
	now      *progress.Hosts
	api      kube.API
	store    etcd.Store
	pods     staticpod.Pods
	roll     *roll.Roll
	kubelets kubelet.Kubelets
}

// New returns the Planes of a run.
func New(want plan.Cluster, now *progress.Hosts, api kube.API, store etcd.Store, r *roll.Roll) Planes {
	return Planes{want, now, api, store, staticpod.New(want, now, api, store, r), r, kubelet.New(want, api, r)}
}

// Init starts the cluster on its first control plane.
func (cp Planes) Init() pipeline.Module {
	seed := cluster.Masters.Where(cp.want.IsSeed)
	return pipeline.Module{
		Name: "init",
		Tasks: []task.Task{
			task.RemoteTask{Name: "audit", Desc: "Write the audit policy and the control plane's other files", Hosts: seed, Action: action.For(func(*runtime.Host) action.Copies { return cp.files() })},
			task.RemoteTask{Name: "config", Desc: "Generate kubeadm's config", Hosts: seed, Action: firstConfig(cp.want)},
			task.RemoteTask{Name: "kubeadm", Desc: "Run kubeadm init", Hosts: seed, Action: cp.kubeadmInit()},
		},
	}
}

func firstConfig(want plan.Cluster) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		text, err := kubeadmConfig(want, h)
		if err != nil {
			return action.Plan{}, err
		}
		return configFile(text).Plan(ctx, h)
	})
}

var initScript = sh.Read(scripts, "init")

func (cp Planes) kubeadmInit() action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		command := "kubeadm init --config " + configPath
		return action.Change("$ "+command+"\n", func(ctx context.Context) error {
			phase := cp.want.Seed.Phase
			if err := cp.now.Enter(ctx, h, phase); err != nil {
				return err
			}
			report.Waiting(ctx, "the control plane to start")
			err := kubeadm.Watched(ctx, h, cp.pods.Watcher(), command, remote.Command{
				Script: kubeadm.WithFlush(initScript), Args: []string{configPath, cp.want.Etcd.DataDir, string(cp.want.Etcd.Type), string(phase)},
				Stdin: strings.NewReader(kubeadm.Timeouts(ctx)),
			})
			if err != nil {
				return err
			}
			text, err := cluster.ReadFile(ctx, h, configPath)
			if err != nil {
				return err
			}
			return cmp.Or(cp.noteManifests(ctx, h, text), cp.Joined(ctx, h))
		}), nil
	})
}

// Joined records that kubeadm has made h a node, with the cluster's settings.
func (cp Planes) Joined(ctx context.Context, h *runtime.Host) error {
	digest, err := kubeletDigest(cp.want, h.Runtime())
	if err == nil {
		err = kubelet.NoteSettings(ctx, h, digest)
	}
	if err != nil {
		return err
	}
	// The record must not outlive kubeadm's files in a power cut.
	if err := kubeadm.Flush(ctx, h); err != nil {
		return err
	}
	return cp.now.Enter(ctx, h, survey.Joined)
}
