package process

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
)

// Watcher ends a wait as soon as one of its processes keeps exiting. They are
// listed in the order in which they need each other, so that the first is to blame.
type Watcher struct {
	Spec      cluster.Spec
	Processes []Process
}

// While runs f, and returns a [*Crash] in its place if there is one meanwhile.
func (w Watcher) While(ctx context.Context, h *runtime.Host, f func(context.Context) error) error {
	watched, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		if crash := w.watch(watched, h); crash != nil {
			stop(crash)
		}
	})
	err := f(watched)
	stop(nil)
	watching.Wait()
	if crash, crashed := errors.AsType[*Crash](context.Cause(watched)); crashed && err != nil {
		return crash
	}
	return err
}

// Around returns an action whose wait is watched.
func (w Watcher) Around(a action.Action) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		plan, err := a.Plan(ctx, h)
		if wait := plan.Wait; wait != nil {
			plan.Wait = func(ctx context.Context) (result action.Result, err error) {
				err = w.While(ctx, h, func(ctx context.Context) (err error) {
					result, err = wait(ctx)
					return err
				})
				return result, err
			}
		}
		return plan, err
	})
}

// Most waits are over before the first look, which so costs them nothing.
const firstLook, betweenLooks = 300 * time.Millisecond, time.Second

// watch returns nil when ctx ends.
func (w Watcher) watch(ctx context.Context, h *runtime.Host) *Crash {
	var first *Table
	for pause := firstLook; ; pause = betweenLooks {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(deadline.Of(ctx, pause)):
		}
		// Ending a command would cost more time than it takes.
		now, err := Read(context.WithoutCancel(ctx), h)
		if err != nil {
			// The wait itself tells of a host that is lost.
			continue
		}
		if first == nil {
			first = &now
		}
		for _, p := range w.Processes {
			if !keepsExiting(p, first.Of(p), now.Of(p)) {
				continue
			}
			if crash := Explain(ctx, w.Spec, h, p, now.Of(p)); !w.excuses(crash) {
				return crash
			}
		}
	}
}

// excuses a controller manager that gives up, as it does after ten seconds, on an API server that is itself still starting.
func (w Watcher) excuses(c *Crash) bool {
	return slices.Contains(w.Processes, Process{Name: "kube-apiserver"}) && strings.Contains(c.Words, "failed to wait for apiserver being healthy")
}

// keepsExiting lets a process exit once: it may have been stopped, or have started before what it needs.
func keepsExiting(p Process, before, now State) bool {
	// Once the kubelet has cleared a pod away, the latest container may be one that ended long ago.
	if !now.Exited || now.Started.Before(before.Started) {
		return false
	}
	if before.pod != now.pod || before.Restarts > now.Restarts {
		return now.Restarts >= 1
	}
	// A container that was there may have been stopped by kk, and one that had exited has yet to try again.
	uncounted := 0
	if !p.IsUnit && (before.Exited || before.Restarts > 0) {
		uncounted = 1
	}
	return now.Restarts-before.Restarts > uncounted
}

// steadyTime is how long a unit that systemd has restarted must run to count as running.
const steadyTime = 5 * time.Second

// Flapping names the units that keep exiting. Each of them runs for a moment now and then, so it may look twice.
func Flapping(ctx context.Context, h *runtime.Host) ([]string, error) {
	before, err := Read(ctx, h)
	if err != nil {
		return nil, err
	}
	now, steady := before, deadline.Of(ctx, steadyTime)
	inDoubt := func(unit string) bool {
		p := Process{unit, true}
		return before.Runs(p) && before.Of(p).Restarts > 0 && before.Age(p) < steady
	}
	if slices.ContainsFunc(units, inDoubt) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(steady):
		}
		if now, err = Read(ctx, h); err != nil {
			return nil, err
		}
	}
	return flapping(before, now), nil
}

func flapping(before, now Table) []string {
	return slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
		p := Process{unit, true}
		return !now.Of(p).Exited && now.Of(p).Restarts <= before.Of(p).Restarts
	})
}
