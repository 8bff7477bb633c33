package controlplane

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// Settings brings the control planes that run, one at a time, to the file's
// settings, and then stores those for the nodes that join.
func (cp Planes) Settings() pipeline.Module {
	// The seed has just been given them.
	members := cluster.Masters.Where(func(h *runtime.Host) bool {
		return cp.want.WasMember(h) && !cp.want.IsNew(h) && !cp.want.Leaves(h.Name)
	})
	return pipeline.Module{
		Name: "settings",
		Tasks: []task.Task{
			task.RemoteTask{Name: "names", Desc: "Set the names in the API's certificate", Hosts: members, Action: action.For(func(h *runtime.Host) action.Action {
				return certs.SetNames(certificateNames(cp.want, h))
			})},
			task.RemoteTask{Name: "apply", Desc: "Apply the control plane's settings", Hosts: members, Parallel: 1, Action: cp.Apply(), Timeout: 20 * time.Minute},
			task.RemoteTask{Name: "store", Desc: "Store the cluster's settings", Hosts: cp.api.FirstMaster, Action: cp.storeSettings(), Attempts: 5},
		},
	}
}

// Kubelets applies changed kubelet settings: on the control planes one at a
// time, and, once those have borne them, on the workers. It follows [Planes.Settings].
func (cp Planes) Kubelets() pipeline.Module {
	return pipeline.Module{
		Name: "kubelet-settings",
		Tasks: []task.Task{
			task.RemoteTask{Name: "control-planes", Desc: "Apply the kubelets' settings", Hosts: cluster.Masters.Where(cp.now.IsMember), Parallel: 1, Action: Kubelet(cp.want)},
			task.RemoteTask{Name: "workers", Desc: "Apply the workers' kubelet settings", Hosts: cluster.Workers.Where(cp.now.IsMember), Action: Kubelet(cp.want)},
		},
	}
}

// Kubelet gives a node's kubelet the stored settings, if it has others.
func Kubelet(want plan.Cluster) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		digest, err := kubeletDigest(want, h.Runtime())
		if err != nil {
			return action.Plan{}, err
		}
		return kubelet.Refresh(digest).Plan(ctx, h)
	})
}

// kubeletDigest stands for the settings that kubeadm now gives a kubelet.
func kubeletDigest(want plan.Cluster, rt *runtime.Runtime) (string, error) {
	shared, err := sharedSettings(want, rt)
	return fmt.Sprintf("%s %x", want.Versions.Kubernetes, sha256.Sum256([]byte(shared.Kubelet))), err
}

// scratch holds kubeadm's input and output, in memory, while settings are tried.
const scratch = "/run/kubekeel-settings"

var scratchScript = sh.Read(scripts, "scratch")

// withConfig runs a script in an empty scratch folder that has stdin as config.yaml.
func withConfig(ctx context.Context, h *runtime.Host, text []byte, script string, args ...string) error {
	_, err := h.Run(ctx, remote.Command{
		Script: scratchScript + script,
		Args:   args, Env: []string{"SCRATCH=" + scratch}, Stdin: bytes.NewReader(text),
	})
	return err
}

var generateScript = sh.Read(scripts, "generate")

// Apply restarts those components of a control plane that the settings change.
// kubeadm's config on the host is written last, so it tells what is in effect.
func (cp Planes) Apply() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		text, err := kubeadmConfig(cp.want, h)
		if err != nil {
			return action.Plan{}, err
		}
		plan, err := configFile(text).Plan(ctx, h)
		if err != nil || plan.Apply == nil {
			return plan, err
		}
		effect.Announce(ctx, effect.Restart("the control plane's changed parts"), h.Name)
		return action.Change(plan.Diff, func(ctx context.Context) error {
			if err := cp.replace(ctx, h, text, cp.pods.Names()...); err != nil {
				return err
			}
			_, err := plan.Apply(ctx)
			return err
		}), nil
	})
}

// Etcd gives kubeadm's etcd on a control plane this run's image, and changes nothing else there.
func (cp Planes) Etcd() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		image := cp.want.Registry.Rename(cp.want.Versions.EtcdImage())
		manifest, err := cluster.ReadFile(ctx, h, staticpod.Folder+"/etcd.yaml")
		if err != nil || bytes.Contains(manifest, []byte("image: "+image+"\n")) {
			return action.Plan{}, err
		}
		text, err := kubeadmConfig(cp.want, h)
		effect.Announce(ctx, effect.Restart("etcd"), h.Name)
		return action.Change("restart etcd with "+image+"\n", func(ctx context.Context) error { return cp.replace(ctx, h, text, "etcd") }), err
	})
}

func (cp Planes) replace(ctx context.Context, h *runtime.Host, text []byte, components ...string) error {
	phases := []string{"control-plane all"}
	if slices.Contains(components, "etcd") {
		phases = append(phases, "etcd local")
	}
	if err := withConfig(ctx, h, text, generateScript, phases...); err != nil {
		return err
	}
	var beside errgroup.Group
	for _, name := range components {
		// The kubelet takes 10 to 15 s to start a changed pod, so those that nothing waits for change together.
		if name == "kube-controller-manager" || name == "kube-scheduler" {
			beside.Go(func() error { return cp.replaceOne(ctx, h, name) })
		} else if err := cp.replaceOne(ctx, h, name); err != nil {
			return errors.Join(err, beside.Wait())
		}
	}
	return beside.Wait()
}

func (cp Planes) replaceOne(ctx context.Context, h *runtime.Host, name string) error {
	if differs, err := staticpod.Differs(ctx, h, scratch, name); err != nil || !differs {
		return err
	}
	if name == "etcd" {
		if _, err := cp.store.CheckRestart(ctx, h); err != nil {
			return err
		}
	}
	report.Infof(ctx, "restarting %s", name)
	return cp.pods.Replace(ctx, h, scratch, name)
}

const (
	uploadScript = `kubeadm init phase upload-config all --config config.yaml`
	proxyScript  = `kubeadm init phase addon kube-proxy --config config.yaml`
)

// storeSettings updates kubeadm's ConfigMaps and kube-proxy, and last the ConfigMap that says so.
func (cp Planes) storeSettings() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		wanted, err := sharedSettings(cp.want, h.Runtime())
		if err != nil {
			return action.Plan{}, err
		}
		note := kube.Apply{API: cp.api, Manifest: kube.Manifest("kubeadm-applied.yaml", templates.KubeadmApplied, wanted), Missing: true}
		if cp.want.Live == nil {
			return action.Change("note the settings in the ConfigMap kube-system/kubekeel\n", func(ctx context.Context) error { return action.Do(ctx, h, note) }), nil
		}
		old := cp.want.Live.Applied
		if old == wanted {
			return action.Plan{}, nil
		}
		if changesProxy(cp.want.Spec, old, wanted) {
			effect.Announce(ctx, effect.Restart("kube-proxy"), "every node")
		}
		text, err := uploadConfig(cp.want, h)
		diff := action.Diff("kubeadm-config", old.Cluster, wanted.Cluster) + action.Diff("kubelet-config", old.Kubelet, wanted.Kubelet) + action.Diff("kube-proxy", old.Proxy, wanted.Proxy)
		return action.Change(diff, func(ctx context.Context) error {
			if err := withConfig(ctx, h, text, uploadScript); err != nil {
				return err
			}
			if err := cp.updateProxy(ctx, h, text, old, wanted); err != nil {
				return err
			}
			return action.Do(ctx, h, note)
		}), err
	})
}

// updateProxy gives kube-proxy new settings or a new image. A new image restarts it by itself.
func (cp Planes) updateProxy(ctx context.Context, h *runtime.Host, text []byte, old, wanted survey.Settings) error {
	if !changesProxy(cp.want.Spec, old, wanted) {
		return nil
	}
	if err := withConfig(ctx, h, text, proxyScript); err != nil || old.Proxy == wanted.Proxy {
		return err
	}
	return cp.api.On(h).Restart(ctx, kube.Proxy)
}

func changesProxy(spec cluster.Spec, old, wanted survey.Settings) bool {
	return !spec.Kubernetes.DisableKubeProxy && (old.Proxy != wanted.Proxy || old.Images() != wanted.Images())
}
