package pipelinefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// job is one task on one host. It outlives an attempt, so that a retry takes
// up a loop at the item that failed.
type job struct {
	*taskSpec
	run  *run
	host *runtime.Host

	attempts int
	// items are those still to do; nil until the first attempt.
	items []any
	// undoing is the item that failed last.
	undoing any
	// output joins that of the finished items.
	output action.Result
	diff   strings.Builder
	// ignored is the first failure that the loop went on after.
	ignored               error
	ran, changed, unknown bool
}

func (j *job) scope(ctx context.Context, item any) *Scope {
	s := &Scope{memory: j.run.recall(j.host), ctx: ctx, run: j.run, host: j.host, item: item, isSecret: j.secret}
	s.vars = j.run.variables(j.module, j.host, s.vars)
	return s
}

func (j *job) attempt(ctx context.Context) (action.Plan, error) {
	if j.attempts++; j.attempts == 1 {
		s := j.scope(ctx, nil)
		if j.enter(s) {
			j.items = j.loop(s)
		}
		if s.err != nil {
			j.items = nil
			if !j.leaveOut(ctx, action.Plan{}, s.err) {
				return action.Plan{}, s.err
			}
		}
	}
	return j.plan(ctx)
}

// enter decides a module's when once for each host, so that the module's own
// tasks cannot switch it off half way.
func (j *job) enter(s *Scope) bool {
	holds, decided := s.entered[j.module]
	if decided || j.module.when == nil {
		return holds || !decided
	}
	if holds = j.module.when(s); s.err == nil {
		j.run.remember(j.host, func(m *memory) { m.entered = with(m.entered, j.module, holds) })
	}
	return holds
}

// plan goes through the items up to the first that needs a change. Those after
// it are planned once that is made, since it may affect them.
func (j *job) plan(ctx context.Context) (action.Plan, error) {
	for len(j.items) > 0 {
		p, err := j.planItem(ctx)
		switch {
		case errors.Is(err, step.ErrSkip), j.leaveOut(ctx, p, err):
			j.items = j.items[1:]
			continue
		case err == nil && p.Apply != nil:
			return action.Plan{Diff: p.Diff, Apply: func(ctx context.Context) (action.Result, error) { return j.apply(ctx, p) }}, nil
		}
		if out, err := j.settle(ctx, p, p.Result, err); err != nil {
			return action.Plan{Result: out}, err
		}
	}
	p := action.Plan{Result: j.output, Diff: j.diff.String()}
	switch {
	case j.changed:
		p.Apply = func(context.Context) (action.Result, error) { return j.output, j.ignored }
		return p, nil
	case !j.ran:
		return p, step.ErrSkip
	}
	return p, j.ignored
}

func (j *job) apply(ctx context.Context, p action.Plan) (action.Result, error) {
	out, err := p.Apply(ctx)
	j.changed = true
	if out, err := j.settle(ctx, p, out, err); err != nil {
		return out, err
	}
	if p, err = j.plan(ctx); err != nil {
		return p.Result, err
	}
	if p.Diff != "" {
		report.Debugf(ctx, "next item:\n%s", p.Diff)
	}
	return p.Apply(ctx)
}

func (j *job) planItem(ctx context.Context) (action.Plan, error) {
	j.undoing = j.items[0]
	s := j.scope(ctx, j.items[0])
	if !j.when.holds(s) {
		return action.Plan{}, cmp.Or(s.err, step.ErrSkip)
	}
	a := j.build(s)
	guard := action.Command{Script: ":", Unless: j.unless, Creates: j.creates(s), AsUser: j.asUser}
	if j.unless != "" {
		guard.Env = j.env(s)
	}
	if s.err != nil {
		return action.Plan{}, s.err
	}
	h, err := j.target(ctx)
	if err != nil {
		return action.Plan{}, err
	}
	// The guard is only planned: it has something to apply when the action is needed.
	if p, err := guard.Plan(ctx, h); err != nil || p.Apply == nil {
		return action.Plan{}, cmp.Or(err, errDone)
	}
	return a.Plan(ctx, h)
}

var errDone = errors.New("unless or creates found nothing to do")

func (j *job) target(ctx context.Context) (*runtime.Host, error) {
	if j.on == nil {
		return j.host, nil
	}
	hosts, err := j.on.Select(ctx, j.run.runtime)
	if err != nil {
		return nil, err
	}
	return hosts[0], nil
}

// leaveOut reports whether this is a dry run that cannot carry out the item.
func (j *job) leaveOut(ctx context.Context, p action.Plan, err error) bool {
	notYet := errors.Is(err, action.ErrNotYet)
	if !j.run.dryRun || (!notYet && (err != nil || p.Apply == nil)) {
		return false
	}
	j.unknown = true
	if j.looks && notYet {
		report.Infof(ctx, "left out: it needs what a dry run does not do")
		return true
	}
	j.changed = true
	j.diff.WriteString(cmp.Or(p.Diff, "(this depends on what a dry run does not do)\n"))
	return true
}

// settle ends the first item. If it returns an error, the item is left for
// another attempt.
func (j *job) settle(ctx context.Context, p action.Plan, out action.Result, err error) (action.Result, error) {
	if err == nil && p.Wait != nil && !j.run.dryRun {
		out, err = p.Wait(ctx)
	}
	if j.secret {
		j.run.hide(strings.TrimSpace(string(out.Stdout)))
	}
	if _, exited := errors.AsType[*runtime.ExitError](err); j.until != nil && (err == nil || exited) {
		err = j.check(ctx, out, err)
	}
	joined := join(j.output, out)
	switch {
	case err == nil, errors.Is(err, errDone):
		j.ran = true
	case ctx.Err() != nil || errors.Is(err, remote.ErrLost):
		return joined, err
	case j.looks && j.run.behind.Load() && !j.IgnoreErrors && !action.IsPermanent(err):
		reason, _, _ := strings.Cut(err.Error(), "\n")
		report.Warnf(ctx, "fails for now, perhaps for want of the changes above: %s", reason)
		j.unknown = true
	case j.IgnoreErrors && j.attempts >= j.Attempts:
		j.ran, j.ignored = true, cmp.Or(j.ignored, err)
	default:
		return joined, err
	}
	j.output, j.items = joined, j.items[1:]
	return joined, nil
}

// maxJoined is the most that is kept of each stream of a loop's items.
const maxJoined = 16 << 20

// join appends in place, so a loop's cost grows no faster than its output. What
// does not fit is left out whole, since half a secret would pass the mask.
func join(all, more action.Result) action.Result {
	fits := !all.Truncated && max(len(all.Stdout)+len(more.Stdout), len(all.Stderr)+len(more.Stderr)) <= maxJoined
	if fits {
		all.Stdout, all.Stderr = append(all.Stdout, more.Stdout...), append(all.Stderr, more.Stderr...)
	}
	all.ExitCode, all.Truncated = cmp.Or(all.ExitCode, more.ExitCode), !fits || more.Truncated
	return all
}

// check lets until, and not the exit code, say whether the item is done.
func (j *job) check(ctx context.Context, out action.Result, exit error) error {
	s := j.scope(ctx, j.items[0])
	s.results[j.register] = result{Changed: j.changed, Failed: exit != nil, output: out}
	if j.until(s) || s.err != nil {
		return s.err
	}
	if exit != nil {
		return fmt.Errorf("until does not hold: %w", exit)
	}
	// Masked before it is cut and quoted, after which a secret is not known again.
	seen := j.run.runtime.Secrets().Redact(strings.TrimSpace(string(out.Stdout)))
	return fmt.Errorf("until does not hold: the output was %.200q", seen)
}

func (j *job) undo(ctx context.Context) (action.Plan, error) {
	s := j.scope(ctx, j.undoing)
	cmd := action.Command{Script: j.rollback, Env: j.env(s), AsUser: j.asUser}
	h, err := j.target(ctx)
	if err := cmp.Or(s.err, err); err != nil {
		return action.Plan{}, err
	}
	return cmd.Plan(ctx, h)
}

// conclude hands the outcome on to later tasks.
func (j *job) conclude(o task.Outcome) {
	if j.run.dryRun && j.changed {
		j.run.behind.Store(true)
	}
	r := result{Changed: j.changed, Skipped: o.Status == report.Skipped, Failed: o.Err != nil, output: o.Result, unknown: j.unknown}
	j.run.remember(j.host, func(m *memory) {
		if j.register != "" {
			m.results = with(m.results, j.register, r)
			if j.hosts.isOne() {
				j.run.shared[j.register] = r
			}
		}
		for _, name := range j.sets {
			if j.unknown {
				m.unknown = with(m.unknown, name, true)
			}
		}
	})
}
