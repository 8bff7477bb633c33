package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime"
)

// Wait blocks until a condition holds. It is never a change, and a dry run
// skips it.
type Wait struct {
	// For completes the sentence "waiting for ...".
	For string
	// Until returns nil when the condition holds, and otherwise an error that
	// says what it saw. A permanent error ends the wait.
	Until func(ctx context.Context, h *runtime.Host) error
	// Timeout defaults to five minutes.
	Timeout time.Duration
	// Explain, if set, adds to the error after a timeout.
	Explain func(ctx context.Context, h *runtime.Host) string
}

const (
	firstPoll = 100 * time.Millisecond
	lastPoll  = 3 * time.Second
)

// Plan implements [Action].
func (w Wait) Plan(_ context.Context, h *runtime.Host) (Plan, error) {
	return Plan{Wait: func(ctx context.Context) (Result, error) { return Result{}, w.poll(ctx, h) }}, nil
}

func (w Wait) poll(ctx context.Context, h *runtime.Host) error {
	timeout := deadline.Of(ctx, cmp.Or(w.Timeout, 5*time.Minute))
	start := time.Now()
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	seen := errors.New("no answer")
	for limited.Err() == nil {
		err := w.Until(limited, h)
		if err == nil || IsPermanent(err) {
			return err
		}
		if limited.Err() == nil {
			seen = err
			report.Waiting(ctx, w.For)
		}
		// The longer a thing has taken, the less a late answer costs. A slow host is asked less often.
		step.Pause(limited, min(deadline.Of(ctx, firstPoll)+time.Since(start)/20, deadline.Of(ctx, lastPoll)))
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w while waiting for %s; last seen: %s", ctx.Err(), w.For, seen.Error())
	}
	var explanation string
	if w.Explain != nil {
		explanation = "\n" + w.Explain(ctx, h)
	}
	return fmt.Errorf("waited %s for %s; last seen: %w%s", timeout, w.For, seen, explanation)
}
