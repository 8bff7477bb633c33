package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
)

const (
	defaultTimeout = 10 * time.Minute
	defaultDelay   = time.Second
	// maxBackoff is how many times its first delay a task ever pauses.
	maxBackoff = 4
)

type planner func(ctx context.Context) (action.Plan, error)

type result struct {
	Outcome
	diff     string
	attempts int
	// applied says that an Apply succeeded.
	applied bool
}

func failure(err error) result {
	return result{Outcome: Outcome{Status: report.Failed, Err: err}, attempts: 1}
}

type retry struct {
	attempts       int
	delay, timeout time.Duration
	dryRun         bool
}

func (r retry) run(ctx context.Context, plan planner) result {
	var last result
	for n := 1; ; n++ {
		res := r.attempt(ctx, plan)
		res.attempts = n
		// A change stays one when only the wait after it had to be repeated.
		if last.applied && res.diff == "" {
			res.applied, res.diff = true, last.diff
			if res.Status == report.OK {
				res.Status = report.Changed
			}
		}
		last = res
		if res.Err == nil || n >= r.attempts || action.IsPermanent(res.Err) || ctx.Err() != nil {
			return res
		}
		report.Debugf(ctx, "attempt %d: %v", n, res.Err)
		reason, _, _ := strings.Cut(res.Err.Error(), "\n")
		report.Waiting(ctx, fmt.Sprintf("attempt %d of %d, after: %s", n+1, r.attempts, reason))
		if step.Pause(ctx, deadline.Of(ctx, r.backoff(n))); ctx.Err() != nil {
			return res
		}
	}
}

// backoff has jitter, so that hosts which failed together do not return together.
func (r retry) backoff(failures int) time.Duration {
	factor := min(1+float64(failures-1)/2, maxBackoff) * (1 + rand.Float64()/5)
	return time.Duration(float64(cmp.Or(r.delay, defaultDelay)) * factor)
}

func (r retry) attempt(parent context.Context, plan planner) result {
	timeout := deadline.Of(parent, cmp.Or(r.timeout, defaultTimeout))
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()

	var res result
	p, err := plan(ctx)
	res.Result, res.diff = p.Result, p.Diff
	switch {
	case errors.Is(err, step.ErrSkip):
		res.Status, err = report.Skipped, nil
	case errors.Is(err, action.ErrNotYet) && r.dryRun:
		res.Status, err = report.Changed, nil
	case p.Apply != nil:
		res.Status = report.Changed
	case r.dryRun && (p.Wait != nil || p.Deliver != nil):
		res.Status = report.Skipped
	default:
		res.Status = report.OK
	}
	if err == nil && !r.dryRun && p.Apply != nil {
		changed := step.Changing(ctx)
		res.Result, err = p.Apply(ctx)
		changed()
		res.applied = err == nil
	}
	if err == nil && !r.dryRun && p.Wait != nil {
		res.Result, err = p.Wait(ctx)
	}
	if err == nil && !r.dryRun && p.Deliver != nil {
		err = p.Deliver(ctx)
	}
	switch {
	case err == nil:
		return res
	case parent.Err() != nil:
		err = reword(err, parent.Err(), "interrupted")
	case ctx.Err() != nil:
		err = reword(err, ctx.Err(), fmt.Sprintf("timed out after %s", timeout))
	}
	res.Status, res.Err = report.Failed, err
	return res
}

// reword puts plain words where err quotes the context's error.
func reword(err, quoted error, words string) error {
	text := strings.Replace(err.Error(), quoted.Error(), words, 1)
	if text == err.Error() {
		text = words + ": " + text
	}
	return rewordedError{text, err}
}

type rewordedError struct {
	text string
	err  error
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.err }
