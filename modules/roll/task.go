package roll

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/runtime"
)

// hostsAtOnce is the engine's default.
const hostsAtOnce = 64

// Task returns t, made to take the hosts that are in service one at a time, after any others. It first
// asks them all at once, and takes only those that have something to change, the ailing before the healthy.
func (r *Roll) Task(t task.RemoteTask, inService func(*runtime.Host) bool) task.RemoteTask {
	all, a := t.Hosts, t.Action
	t.Alone, t.Timeout = inService, Timeout
	t.Hosts = func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		hosts, err := all(ctx, rt)
		if err != nil || len(hosts) < 2 {
			return hosts, err
		}
		serving, others := Split(hosts, inService)
		due, _ := Split(serving, func(h *runtime.Host) bool {
			// The host's own turn reports an error.
			plan, err := a.Plan(ctx, h)
			return err != nil || plan.Apply != nil || plan.Deliver != nil
		})
		if len(due) < 2 {
			return slices.Concat(others, due), nil
		}
		ailing, healthy := Split(due, func(h *runtime.Host) bool {
			reading, _ := vitals.Read(ctx, r.spec, h) // likewise
			return len(reading.Findings.Problems()) > 0
		})
		return slices.Concat(others, ailing, healthy), nil
	}
	return t
}

// Split asks about the hosts at once, and keeps their order.
func Split(hosts []*runtime.Host, holds func(*runtime.Host) bool) (yes, no []*runtime.Host) {
	answers := make([]bool, len(hosts))
	var g errgroup.Group
	g.SetLimit(hostsAtOnce)
	for i, h := range hosts {
		g.Go(func() error {
			answers[i] = holds(h)
			return nil
		})
	}
	_ = g.Wait()
	for i, h := range hosts {
		if answers[i] {
			yes = append(yes, h)
		} else {
			no = append(no, h)
		}
	}
	return yes, no
}

// Plan returns the change that carries out the plans, if any has something to do, and restarts h's part.
func (r *Roll) Plan(h *runtime.Host, part func(*runtime.Host) Part, plans ...action.Plan) action.Plan {
	write := InOrder(plans...)
	if write.Apply == nil {
		return write
	}
	return action.Change(write.Diff, func(ctx context.Context) error {
		return r.Change(ctx, h, part(h), func(ctx context.Context) error {
			_, err := write.Apply(ctx)
			return err
		})
	})
}

// InOrder joins the changes of several plans.
func InOrder(plans ...action.Plan) action.Plan {
	plans = slices.DeleteFunc(plans, func(p action.Plan) bool { return p.Apply == nil })
	if len(plans) == 0 {
		return action.Plan{}
	}
	var diff strings.Builder
	for _, p := range plans {
		diff.WriteString(p.Diff)
	}
	return action.Change(diff.String(), func(ctx context.Context) error {
		for _, p := range plans {
			if _, err := p.Apply(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

// Restart returns a plan for [Roll.Plan] that writes nothing.
func Restart(diff string) action.Plan {
	return action.Change(diff, func(context.Context) error { return nil })
}

// Service is s, with any start or restart on a host in service rolled.
func (r *Roll) Service(s action.Service, inService func(*runtime.Host) bool, part func(*runtime.Host) Part) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		plan, err := s.Plan(ctx, h)
		if err != nil || plan.Apply == nil || !inService(h) {
			return plan, err
		}
		running := s
		running.Enabled = nil
		if start, err := running.Plan(ctx, h); err != nil || start.Apply == nil {
			return plan, err
		}
		return r.Plan(h, part, Restart(plan.Diff)), nil
	})
}

// Resuming returns the task that finishes the interrupted changes of a part.
func (r *Roll) Resuming(name string, unsettled task.Selector, part func(*runtime.Host) Part) task.RemoteTask {
	return task.RemoteTask{
		Name: name, Desc: "Finish an interrupted restart", Hosts: unsettled, Timeout: Timeout,
		Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			p := part(h)
			return action.Change("keep the new settings of "+p.Name+" if it works with them\n", func(ctx context.Context) error { return r.Resume(ctx, h, p) }), nil
		}),
	}
}
