// Package task says where an action runs, and how often it is tried.
package task

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
)

// Task is a [RemoteTask] or a [LocalTask]. Its methods are for the pipeline.
type Task interface {
	ID() string
	Select(ctx context.Context, s step.Scope) ([]*runtime.Host, error)
	Run(ctx context.Context, s step.Scope)
}

// RemoteTask runs an action on some hosts at once.
type RemoteTask struct {
	Name string
	// Desc is shown while the task runs.
	Desc string
	// Hosts defaults to [AllHosts].
	Hosts Selector
	// Prepare, if set, skips the hosts for which it returns false.
	Prepare Prepare
	Action  action.Action

	// Attempts is the most times that the action is planned and applied.
	Attempts int
	// Delay is the pause before the second attempt, one second by default. It
	// grows from there.
	Delay time.Duration
	// Timeout limits each attempt, to ten minutes by default.
	Timeout time.Duration
	// Parallel lowers the number of hosts worked on at once.
	Parallel int
	// Alone, if set, picks hosts that are worked on with no other beside them, and not after a failure.
	Alone func(h *runtime.Host) bool
	// Exclusive names something of a host's, such as its package manager, that
	// only one task may use at a time.
	Exclusive string
	// IgnoreErrors reports a failure as a warning and goes on.
	IgnoreErrors bool
	// Rollback runs on each host where the task failed.
	Rollback action.Action
	// Observe receives the outcome on each host, perhaps from several goroutines.
	Observe func(h *runtime.Host, o Outcome)
}

// Outcome is how a task ended on a host.
type Outcome struct {
	Status report.Status
	Result action.Result
	Err    error
}

// ID implements [Task].
func (t RemoteTask) ID() string { return t.Name }

// Select implements [Task].
func (t RemoteTask) Select(ctx context.Context, s step.Scope) ([]*runtime.Host, error) {
	selector := t.Hosts
	if selector == nil {
		selector = AllHosts
	}
	hosts, err := selector(ctx, s.Runtime)
	return slices.DeleteFunc(slices.Clone(hosts), func(h *runtime.Host) bool { return !s.Includes(h) }), err
}

// begin announces the task, and returns its hosts.
func (t RemoteTask) begin(ctx context.Context, s step.Scope) []*runtime.Host {
	at := report.Step{Module: s.Module, Task: t.Name}
	hosts, err := t.Select(s.Stream.At(ctx, at), s)
	if err != nil {
		finish(s, nil, at, failure(err), 0)
		return nil
	}
	if len(hosts) > 0 {
		s.Stream.Emit(report.Started{Step: at, Desc: t.Desc, Hosts: len(hosts)})
	}
	return hosts
}

// Run implements [Task].
func (t RemoteTask) Run(ctx context.Context, s step.Scope) {
	hosts := t.begin(ctx, s)
	limit := min(cmp.Or(t.Parallel, s.Parallel), s.Parallel)
	var g errgroup.Group
	g.SetLimit(limit)
	for i, h := range hosts {
		alone := t.Alone != nil && t.Alone(h)
		if alone {
			_ = g.Wait()
		}
		// The first hosts start together, whichever of them fails first.
		amongFirst := i < limit && !alone
		g.Go(func() error {
			if (amongFirst || !s.Stopped()) && ctx.Err() == nil && s.Ready(h) {
				t.runOn(ctx, s, h)
			} else {
				s.Stream.Emit(report.Progress{Step: report.Step{Module: s.Module, Task: t.Name, Host: h.Name}, Done: true})
			}
			return nil
		})
		if alone {
			_ = g.Wait()
		}
	}
	_ = g.Wait()
}

func (t RemoteTask) runOn(ctx context.Context, s step.Scope, h *runtime.Host) {
	at := report.Step{Module: s.Module, Task: t.Name, Host: h.Name}
	ctx = s.Stream.At(ctx, at)
	if t.Exclusive != "" {
		release, err := s.Hold(ctx, h, t.Exclusive)
		if err == nil {
			defer release()
		}
		// The task that held it may have failed meanwhile.
		if err != nil || s.Dropped(h) {
			s.Stream.Emit(report.Progress{Step: at, Done: true})
			return
		}
	}
	turn := ctx
	if s.Turn != nil {
		turn = s.Turn(ctx, h)
	}
	start := time.Now()
	r := retry{attempts: t.Attempts, delay: t.Delay, timeout: t.Timeout, dryRun: s.DryRun}.run(turn, func(ctx context.Context) (action.Plan, error) {
		if t.Prepare != nil {
			if ok, err := t.Prepare(ctx, h); err != nil || !ok {
				return action.Plan{}, cmp.Or(err, step.ErrSkip)
			}
		}
		return t.Action.Plan(ctx, h)
	})
	if r.Err != nil && t.Rollback != nil && !s.DryRun && ctx.Err() == nil {
		t.rollBack(s.NewLane(ctx, h, false).Turn(ctx, t.Name, outlooks(ctx, h, nil)), h)
	}
	if r.Err != nil && t.IgnoreErrors && ctx.Err() == nil {
		r.Status = report.OK
	}
	if t.Observe != nil {
		t.Observe(h, r.Outcome)
	}
	finish(s, h, at, r, time.Since(start))
}

func (t RemoteTask) rollBack(ctx context.Context, h *runtime.Host) {
	r := retry{}.run(ctx, func(ctx context.Context) (action.Plan, error) { return t.Rollback.Plan(ctx, h) })
	if r.Err != nil {
		report.Warnf(ctx, "the rollback failed too: %v", r.Err)
		return
	}
	if r.Status == report.Changed {
		report.Infof(ctx, "rolled back")
	}
}

// LocalTask runs once, on the workstation. Its fields are those of [RemoteTask].
type LocalTask struct {
	Name string
	Desc string
	// Plan inspects and changes nothing, like [action.Action].
	Plan func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error)

	Attempts int
	Delay    time.Duration
	Timeout  time.Duration
}

// ID implements [Task].
func (t LocalTask) ID() string { return t.Name }

// Select implements [Task].
func (LocalTask) Select(context.Context, step.Scope) ([]*runtime.Host, error) { return nil, nil }

// Run implements [Task].
func (t LocalTask) Run(ctx context.Context, s step.Scope) {
	at := report.Step{Module: s.Module, Task: t.Name}
	s.Stream.Emit(report.Started{Step: at, Desc: t.Desc, Hosts: 1})
	start := time.Now()
	r := retry{attempts: t.Attempts, delay: t.Delay, timeout: t.Timeout, dryRun: s.DryRun}.run(s.Stream.At(ctx, at), func(ctx context.Context) (action.Plan, error) {
		return t.Plan(ctx, s.Runtime)
	})
	finish(s, nil, at, r, time.Since(start))
}

// Error is a task's failure on one host.
type Error struct {
	report.Step
	Err error
}

func (e *Error) Error() string { return e.String() + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

func finish(s step.Scope, h *runtime.Host, at report.Step, r result, took time.Duration) {
	e := report.Finished{
		Step: at, Status: r.Status, Attempts: r.attempts, Duration: took, Diff: r.diff,
		ExitCode: r.Result.ExitCode, Stdout: string(r.Result.Stdout), Stderr: string(r.Result.Stderr),
		Truncated: r.Result.Truncated,
	}
	if r.Err != nil {
		e.Error = r.Err.Error()
	}
	if r.Status == report.Failed {
		s.Fail(h, &Error{Step: at, Err: r.Err})
	}
	s.Finish(e)
}
