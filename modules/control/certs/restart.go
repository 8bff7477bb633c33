package certs

import (
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
)

// restartMark stands from before a kubelet's certificate changes until the kubelet has restarted.
const restartMark = "certs/restart"

// Restart makes one host at a time use the certificates of a Renewal.
type Restart struct {
	*Renewal
	Pods     staticpod.Pods
	Kubelets kubelet.Kubelets
	Roll     *roll.Roll
}

// Module takes the control planes, and then the workers.
func (r Restart) Module() pipeline.Module {
	masters, workers := r.members(cluster.Masters), r.members(cluster.Workers)
	each := func(*runtime.Host) bool { return true }
	return pipeline.Module{Name: "restart", Tasks: []task.Task{
		task.RemoteTask{Name: "control-plane", Desc: "Restart the control plane", Hosts: r.Pods.UnreadyFirst(masters), Action: action.Func(r.master), Alone: each, Timeout: roll.Timeout},
		task.RemoteTask{Name: "ready", Desc: "Wait for the control plane", Hosts: masters, Action: r.Pods.Await()},
		task.RemoteTask{Name: "kubelet", Desc: "Restart the kubelet", Hosts: workers, Action: action.Func(r.worker), Alone: each, Timeout: roll.Timeout},
	}}
}

func (r Restart) master(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	effect.Announce(ctx, effect.Restart("the control plane"), h.Name)
	return r.plan(h, r.controlPlane, "restart "+strings.Join(cluster.Components, ", ")+" and the kubelet\n"), nil
}

func (r Restart) worker(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if owed, err := h.Conn().Mark(ctx, restartMark); err != nil || (owed == "" && !r.kubeletDue(h)) {
		return action.Plan{}, err
	}
	effect.Announce(ctx, effect.Restart("kubelet"), h.Name)
	return r.plan(h, r.kubelet, "$ systemctl restart kubelet\n"), nil
}

func (r Restart) plan(h *runtime.Host, part func(*runtime.Host) roll.Part, diff string) action.Plan {
	return roll.InOrder(
		r.Roll.Plan(h, part, roll.Restart(diff)),
		action.Change("", func(ctx context.Context) error { return h.Conn().SetMark(ctx, kube.Scope, restartMark, "") }),
	)
}

// kubelet has nothing to put back: the old certificates were no better.
func (r Restart) kubelet(h *runtime.Host) roll.Part {
	p := r.Kubelets.Part(h)
	p.Files, p.Programs, p.Final = nil, nil, true
	return p
}

// controlPlane includes the kubelet, which then forgets how long it meant
// to wait before starting a component that kept failing.
func (r Restart) controlPlane(h *runtime.Host) roll.Part {
	p := r.kubelet(h)
	restartKubelet := p.Start
	p.Name = "the control plane"
	p.Gate = func(ctx context.Context) error { return r.Pods.CanSpareAPIServer(ctx, h) }
	p.Start = func(ctx context.Context) error {
		if _, err := h.Run(ctx, staticpod.Stop(r.spec, staticpod.Clients...)); err != nil {
			return err
		}
		return restartKubelet(ctx)
	}
	p.Works = func(ctx context.Context) error { return action.Do(ctx, h, r.Pods.Await()) }
	return p
}
