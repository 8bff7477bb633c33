package step

import (
	"context"
	"iter"
	"sync"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Outlook is what a task will ask of a host, as far as that is known before its turn.
// One with neither Paths nor a Command has nothing to do there.
type Outlook struct {
	Task string
	// Paths are the files that it compares and writes. It changes nothing else.
	Paths []string
	// Command is all that it runs.
	Command *remote.Command
	// Last says that nothing may be sent behind the Command.
	Last bool
}

// Foreseer is an action that can give its Outlook without asking the host.
type Foreseer interface {
	Foresee(ctx context.Context, h *runtime.Host) (o Outlook, known bool)
}

// Lane is one host's way through the tasks of a module.
type Lane struct {
	run  *Run
	host *runtime.Host
	// sendsAhead is set in a module without lockstep.
	sendsAhead bool
	// ctx outlives each turn.
	ctx context.Context

	mu    sync.Mutex
	sight sight
	sent  *series
}

// NewLane returns a Lane. One that sends ahead must be closed.
func (r *Run) NewLane(ctx context.Context, h *runtime.Host, sendsAhead bool) *Lane {
	return &Lane{run: r, host: h, ctx: ctx, sendsAhead: sendsAhead && !r.DryRun, sight: sight{window: maxWindow}}
}

// A turn is one task on a Lane.
type turn struct {
	*Lane
	task string
	// outlooks begins with the task's own, and ends before the first that is not known.
	outlooks iter.Seq[Outlook]
}

type turnKey struct{}

// Turn returns the context for a task.
func (l *Lane) Turn(ctx context.Context, task string, outlooks iter.Seq[Outlook]) context.Context {
	return context.WithValue(ctx, turnKey{}, turn{l, task, outlooks})
}

// turnOn returns the turn of ctx if it is on h: a task may work on other hosts than its own.
func turnOn(ctx context.Context, h *runtime.Host) (turn, bool) {
	t, _ := ctx.Value(turnKey{}).(turn)
	return t, t.Lane != nil && t.host == h
}

// activity counts the changes to a host that have begun and ended.
type activity struct{ begun, ended int }

func (r *Run) activityOn(h *runtime.Host) activity {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.activity[h]
}

func (r *Run) begin(h *runtime.Host) (end func()) {
	count := func(begun, ended int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.activity[h] = activity{r.activity[h].begun + begun, r.activity[h].ended + ended}
	}
	count(1, 0)
	return func() { count(0, 1) }
}

// Changing notes that a task changes its host, until end is called.
func Changing(ctx context.Context) (end func()) {
	t, _ := ctx.Value(turnKey{}).(turn)
	if t.Lane == nil {
		return func() {}
	}
	ended := t.run.begin(t.host)
	return func() {
		ended()
		t.keepAbsences()
	}
}
