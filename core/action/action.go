// Package action holds what a task can do to a host. An action first plans,
// changing nothing, and then applies; dry runs, diffs and resuming all follow
// from that shape.
package action

import (
	"context"
	"errors"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Action is something that a host should have or have done.
type Action interface {
	// Plan inspects the host and changes nothing.
	Plan(ctx context.Context, h *runtime.Host) (Plan, error)
}

// Plan is what an action found, and what is left to do.
type Plan struct {
	// Result is what looking found.
	Result Result
	Diff   string
	// Apply makes the change. It is nil when the host is already as wanted.
	Apply func(ctx context.Context) (Result, error)
	// Wait blocks until something holds, after any Apply. It changes nothing,
	// and a dry run leaves it out.
	Wait func(ctx context.Context) (Result, error)
	// Deliver comes last, and hands an outcome to the workstation, as a file or a
	// message. It is no change to a host, and a dry run leaves it out.
	Deliver func(ctx context.Context) error
}

// Result is the output and exit code of what an action ran.
type Result = remote.Output

// ErrNotYet is returned by Plan when the host cannot be inspected because an
// earlier change has not been made. A dry run reports it as a change.
var ErrNotYet = errors.New("an earlier step has not run yet")

// Func is an Action written as a function.
type Func func(ctx context.Context, h *runtime.Host) (Plan, error)

// Plan implements [Action].
func (f Func) Plan(ctx context.Context, h *runtime.Host) (Plan, error) { return f(ctx, h) }

// For returns an Action that is built for each host when its turn comes, and so
// may use the host's facts and what earlier tasks found.
func For[A Action](build func(h *runtime.Host) A) Action {
	return Func(func(ctx context.Context, h *runtime.Host) (Plan, error) {
		return build(h).Plan(ctx, h)
	})
}

// Look returns an Action that only inspects. It runs in a dry run too.
func Look(inspect func(ctx context.Context, h *runtime.Host) error) Action {
	return Func(func(ctx context.Context, h *runtime.Host) (Plan, error) {
		return Plan{}, inspect(ctx, h)
	})
}

// Change returns a Plan for a change that has no output.
func Change(diff string, apply func(ctx context.Context) error) Plan {
	return Plan{Diff: diff, Apply: func(ctx context.Context) (Result, error) { return Result{}, apply(ctx) }}
}

// Do plans an action and carries the plan out. It is for the Apply of an action
// that is made of others; a Plan must never call it.
func Do(ctx context.Context, h *runtime.Host, a Action) error {
	plan, err := a.Plan(ctx, h)
	if err == nil && plan.Apply != nil {
		_, err = plan.Apply(ctx)
	}
	if err == nil && plan.Wait != nil {
		_, err = plan.Wait(ctx)
	}
	if err == nil && plan.Deliver != nil {
		err = plan.Deliver(ctx)
	}
	return err
}

// Permanent marks an error that another attempt cannot cure.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (permanentError) Permanent() bool { return true }
func (e permanentError) Unwrap() error { return e.error }

// IsPermanent reports whether err, or one that it wraps, has a method
// Permanent that returns true.
func IsPermanent(err error) bool {
	var p interface{ Permanent() bool }
	return errors.As(err, &p) && p.Permanent()
}
