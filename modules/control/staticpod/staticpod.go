// Package staticpod stops, replaces and waits for the control plane's containers,
// without the API.
package staticpod

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Pods are the control planes' static pods.
type Pods struct {
	want  plan.Cluster
	spec  cluster.Spec
	now   *progress.Hosts
	api   kube.API
	store etcd.Store
	roll  *roll.Roll
}

// New returns the Pods of a run.
func New(want plan.Cluster, now *progress.Hosts, api kube.API, store etcd.Store, r *roll.Roll) Pods {
	return Pods{want, want.Spec, now, api, store, r}
}

// Names returns [cluster.Components], after etcd if that is a static pod too.
func (sp Pods) Names() []string {
	if sp.spec.EtcdKind().AsPods() {
		return append([]string{"etcd"}, cluster.Components...)
	}
	return cluster.Components
}

// Clients are the static pods that read a certificate or a kubeconfig once, as they start.
var Clients = append([]string{"kube-vip"}, cluster.Components...)

var prelude = sh.Read(scripts, "prelude")

var stopScript = prelude + sh.Read(scripts, "stop")

// Stop returns the command that ends the named components.
func Stop(spec cluster.Spec, names ...string) remote.Command {
	return remote.Command{Script: stopScript, Args: append([]string{spec.Socket()}, names...)}
}

// StopLine is [Stop] as a command line, for use in another script.
func StopLine(socket string, names []string) []string {
	return append([]string{"sh", "-c", stopScript, "sh", socket}, names...)
}

var withoutKubelet = sh.Read(scripts, "without-kubelet")

// startAnew starts components as a boot would: under a kubelet that has counted no failed probe, and holds back no container.
func (sp Pods) startAnew(ctx context.Context, h *runtime.Host, names ...string) error {
	_, err := h.Run(ctx, remote.Command{Script: withoutKubelet, Args: StopLine(sp.spec.Socket(), names)})
	return err
}

var removeScript = sh.Read(scripts, "remove") + stopScript

// RemoveLine is a command line that takes the control plane and its etcd off a
// host whose kubelet is stopped.
func RemoveLine(spec cluster.Spec) []string {
	return append([]string{"sh", "-c", removeScript, "sh", spec.Socket(), "etcd"}, Clients...)
}

var missingScript = prelude + sh.Read(scripts, "missing")

// Serving returns nil if the control plane on h runs and its own API server is ready.
func (sp Pods) Serving(ctx context.Context, h *runtime.Host) error {
	out, err := h.Run(ctx, remote.Command{Script: missingScript, Args: append([]string{sp.spec.Socket()}, cluster.Components...)})
	if err != nil {
		return err
	}
	if len(out.Stdout) > 0 {
		return fmt.Errorf("%s", out.Stdout[:len(out.Stdout)-1])
	}
	return sp.ready(ctx, h)
}

// ready asks h's own API server, past any balancer.
func (sp Pods) ready(ctx context.Context, h *runtime.Host) error {
	return sp.api.On(h).Ready(ctx, sp.address(h))
}

func (sp Pods) address(h *runtime.Host) netip.AddrPort {
	return netip.AddrPortFrom(h.InternalAddress, uint16(sp.spec.APIPort()))
}

// UnreadyFirst puts first the control planes whose API server is not ready, so that the others can then be spared.
func (sp Pods) UnreadyFirst(masters task.Selector) task.Selector {
	return func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		hosts, err := masters(ctx, rt)
		unready, ready := roll.Split(hosts, func(h *runtime.Host) bool { return sp.ready(ctx, h) != nil })
		return append(unready, ready...), err
	}
}

// Await waits until [Pods.Serving] holds.
func (sp Pods) Await() action.Action {
	return sp.Watcher().Around(action.Wait{For: "the control plane to be ready", Until: sp.Serving, Explain: Explain})
}

// Watcher watches a control plane as it starts, and what that needs.
func (sp Pods) Watcher() process.Watcher {
	return process.Watcher{Spec: sp.spec, Processes: append([]process.Process{process.Containerd, process.Kubelet}, process.Containers(sp.Names()...)...)}
}

var logsScript = sh.Read(scripts, "logs")

// Logs shows the end of each named static pod's log.
func Logs(ctx context.Context, h *runtime.Host, names ...string) string {
	out, _ := h.Conn().Run(ctx, remote.Command{Script: logsScript, Args: names})
	return string(out.Stdout)
}

// Explain shows the end of each component's log, and of the kubelet's.
func Explain(ctx context.Context, h *runtime.Host) string {
	return Logs(ctx, h, append([]string{"etcd"}, Clients...)...) + kubelet.Journal(ctx, h) + "  Mend the cause, then run the same command again."
}

// explainer shows the logs of the named components and, if one has not started, the kubelet's.
func explainer(names ...string) func(context.Context, *runtime.Host) string {
	return func(ctx context.Context, h *runtime.Host) string {
		text := Logs(ctx, h, names...)
		table, err := process.Read(ctx, h)
		isDown := func(name string) bool { return !table.Runs(process.Process{Name: name}) }
		if err != nil || slices.ContainsFunc(names, isDown) {
			text += kubelet.Journal(ctx, h)
		}
		return text + "  Mend the cause, then run the same command again."
	}
}
