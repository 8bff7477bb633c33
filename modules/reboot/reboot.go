package reboot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/boot"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Batch is the modules of one [Round].
type Batch struct {
	Options
	want Round
	api  kube.API
	pods staticpod.Pods
	roll *roll.Roll
}

// New returns the Batch of a round.
func New(want Round, o Options, api kube.API, pods staticpod.Pods, r *roll.Roll) Batch {
	o.Drain.API, o.Drain.Displaced = api, &nodes.Displaced{}
	return Batch{o, want, api, pods, r}
}

func among(names []string) task.Selector {
	return task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool { return slices.Contains(names, h.Name) })
}

// IsDue reports whether h is in the batch, and has yet to be told to reboot.
func (b Batch) IsDue(h *runtime.Host) bool {
	return slices.Contains(b.want.batch, h.Name) && b.want.marks[h.Name].Stage != rebooting
}

func (b Batch) isNode(h *runtime.Host) bool { return b.want.Live.Node(h.Name) != nil }

func (b Batch) drains(h *runtime.Host) bool { return b.isNode(h) && b.want.PodsCanMove() }

// Check refuses a host that the cluster cannot spare, before it is drained.
func (b Batch) Check() pipeline.Module {
	return pipeline.Module{Name: "spare", Required: true, Tasks: []task.Task{
		task.RemoteTask{Name: "check", Desc: "Check that the cluster can spare the host", Hosts: among(b.want.batch).Where(b.IsDue), Action: action.Look(b.pods.CanSpareHost)},
	}}
}

func (b Batch) marking(s stage) action.Func {
	return func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		return action.Change(fmt.Sprintf("record that the reboot is %s\n", s), func(ctx context.Context) error { return b.setMark(ctx, h, s, "") }), nil
	}
}

// Drain marks all hosts that are due, and empties those of the batch.
func (b Batch) Drain() pipeline.Module {
	return pipeline.Module{Name: "drain", Tasks: []task.Task{
		task.RemoteTask{Name: "record", Desc: "Record that the hosts are due", Hosts: among(b.want.begin), Action: b.marking(due)},
		task.RemoteTask{
			Name: "pods", Desc: "Move the pods away", Hosts: among(b.want.batch).Where(b.IsDue).Where(b.drains), Action: b.Options.Drain,
			Rollback: nodes.Uncordon(b.api), Attempts: 3, Timeout: b.Options.Drain.Limit(),
		},
	}}
}

// Reboot ends with hosts that are healthy, and have their pods back.
func (b Batch) Reboot() pipeline.Module {
	batch := among(b.want.batch)
	var marked []string
	if b.want.Ends {
		marked = slices.AppendSeq(slices.Clone(b.want.batch), maps.Keys(b.want.marks))
	}
	return pipeline.Module{Name: "reboot", Tasks: []task.Task{
		task.RemoteTask{Name: "host", Desc: "Reboot", Hosts: batch, Action: action.Func(b.reboot), Timeout: b.BootTime + roll.Timeout},
		task.RemoteTask{Name: "uncordon", Desc: "Let pods back", Hosts: batch.Where(b.isNode), Action: nodes.Uncordon(b.api), Attempts: 5},
		task.RemoteTask{Name: "record", Desc: "Record that the hosts are done", Hosts: batch, Action: b.marking(done)},
		task.RemoteTask{Name: "displaced", Desc: "Wait for the pods that moved", Hosts: batch.Where(b.drains), Action: b.Options.Drain.AwaitDisplaced(), Timeout: b.Options.Drain.Limit()},
		task.RemoteTask{Name: "end", Desc: "Record that all are done", Hosts: among(marked), Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			return action.Plan{Deliver: func(ctx context.Context) error { return h.Conn().SetMark(ctx, kube.Scope, markName, "") }}, nil
		})},
	}}
}

func (b Batch) reboot(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if b.IfNeeded && b.IsDue(h) {
		if needed, err := isNeeded(ctx, h); err != nil || !needed {
			return action.Plan{}, err
		}
	}
	running, err := boot.ID(ctx, h)
	if err != nil {
		return action.Plan{}, err
	}
	if left := b.want.marks[h.Name].Boot; left != "" && left != running {
		return b.healthy(running, nil).Plan(ctx, h)
	}
	before, err := vitals.Read(ctx, b.want.Spec, h)
	effect.Announce(ctx, effect.Reboot, h.Name)
	part := roll.Part{
		Name: "the host", Final: true,
		Gate:  func(ctx context.Context) error { return b.pods.CanSpareHost(ctx, h) },
		Start: func(ctx context.Context) error { return boot.Restart(ctx, h) },
		Works: func(ctx context.Context) error {
			id, err := b.awaitBoot(ctx, h, running)
			if err != nil {
				return err
			}
			return action.Do(ctx, h, b.healthy(id, before.Findings))
		},
	}
	return action.Change("$ systemctl reboot\n", func(ctx context.Context) error {
		return b.roll.Change(ctx, h, part, func(ctx context.Context) error { return b.setMark(ctx, h, rebooting, running) })
	}), err
}

// awaitBoot returns the ID of a boot other than the one that the host is leaving.
func (b Batch) awaitBoot(ctx context.Context, h *runtime.Host, left string) (id string, err error) {
	err = action.Do(ctx, h, action.Wait{For: h.Name + " to come back", Timeout: b.BootTime, Until: func(ctx context.Context, h *runtime.Host) (err error) {
		id, err = boot.Next(ctx, h, left)
		return err
	}})
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\n  Look at its console. It stays cordoned, and once it is back the same command goes on.", err)
	}
	return id, err
}

// healthy waits for a host with no problem that it did not have before.
func (b Batch) healthy(bootID string, before vitals.Findings) action.Wait {
	return action.Wait{For: "the host to be healthy", Explain: kubelet.Journal, Until: func(ctx context.Context, h *runtime.Host) error {
		if !b.want.WasMember(h) {
			return nil
		}
		now, err := vitals.Read(ctx, b.want.Spec, h)
		if err != nil {
			return err
		}
		if worse := now.Findings.Since(before); len(worse) > 0 {
			return errors.New(worse[0].String())
		}
		if err := b.pods.HostServes(ctx, h); err != nil || !h.Has(config.RoleKubernetes) {
			return err
		}
		return b.api.OnFirstMaster(ctx, h.Runtime(), func(master *runtime.Host) error {
			node, err := nodes.Read(ctx, b.api.On(master), h.Name)
			switch {
			case err != nil:
				return err
			case node.Status.NodeInfo.BootID != bootID:
				return errors.New("its kubelet has not reported since the boot")
			}
			return node.Ready()
		})
	}}
}
