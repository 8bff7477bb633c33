package kube

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime"
)

// Wait is an [action.Wait], on a control plane, that looks again when objects change.
type Wait struct {
	API API
	For string
	// On are the objects on which Until depends.
	On      []Ref
	Until   func(ctx context.Context, c Client) error
	Timeout time.Duration
	Explain func(ctx context.Context, h *runtime.Host) string
}

const (
	// watchTime ends a watch, which may have died in silence.
	watchTime = 10 * time.Second
	// leastPause keeps a burst of events to one look.
	leastPause = 20 * time.Millisecond
)

// Plan implements [action.Action].
func (w Wait) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	// Most waits are over at the first look, which so needs no watch.
	look := w.Until
	return action.Wait{For: w.For, Timeout: w.Timeout, Explain: w.Explain, Until: func(ctx context.Context, h *runtime.Host) error {
		defer func() { look = w.watch }()
		return look(ctx, w.API.On(h))
	}}.Plan(ctx, h)
}

// watch returns what Until last said, once that is nil, or a watch has ended.
func (w Wait) watch(ctx context.Context, c Client) error {
	patience := deadline.Of(ctx, watchTime)
	if end, ok := ctx.Deadline(); ok {
		// What was last seen must come back before the deadline.
		patience = min(patience, time.Until(end)/2)
	}
	watching, stop := context.WithTimeout(ctx, patience)
	var watches sync.WaitGroup
	defer watches.Wait()
	defer stop()
	changed := make(signal, 1)
	for _, r := range w.On {
		watches.Go(func() {
			defer stop()
			if events, err := c.Carry(watching, Request{Verb: VerbWatch, Ref: r}); err == nil {
				defer events.Close()
				_, _ = io.Copy(changed, events) // the next look says what is wrong
			}
		})
	}
	for {
		start := time.Now()
		err := w.Until(ctx, c)
		if err == nil || action.IsPermanent(err) {
			return err
		}
		// Looking takes at most half the time, however large the cluster.
		pause := time.After(max(leastPause, time.Since(start)))
		select {
		case <-changed:
			<-pause
		case <-watching.Done():
			return err
		}
	}
}

// signal is a writer that only says that something was written.
type signal chan struct{}

func (s signal) Write(p []byte) (int, error) {
	select {
	case s <- struct{}{}:
	default:
	}
	return len(p), nil
}
