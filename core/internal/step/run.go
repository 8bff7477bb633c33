// Package step is the state that the tasks of one run share.
package step

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
)

// Run is one run of a pipeline.
type Run struct {
	Runtime  *runtime.Runtime
	Stream   *report.Stream
	DryRun   bool
	Parallel int
	// KeepGoing drops a failed host instead of stopping the run.
	KeepGoing bool
	// Ready blocks until a host is connected and reports whether it is usable.
	Ready func(h *runtime.Host) bool

	mu       sync.Mutex
	summary  report.Summary
	slowest  map[string]report.Timing
	errs     []error
	stopped  bool
	dropped  map[*runtime.Host]bool
	held     map[item]chan struct{}
	promised map[item]string
	activity map[*runtime.Host]activity
}

// item is something on a host: a file, or a resource that a task holds.
type item struct {
	host *runtime.Host
	name string
}

// Scope is the part of a run that a task is told about.
type Scope struct {
	*Run
	Module string
	// Batch, unless nil, limits the task to these hosts.
	Batch []*runtime.Host
	// Critical and Limit are the module's.
	Critical bool
	Limit    func(*runtime.Host) bool
	// NoLockstep is the module's too.
	NoLockstep bool
	// Turn, if set, returns the context for the task on a host.
	Turn func(ctx context.Context, h *runtime.Host) context.Context
}

// Includes reports whether a task may run on h.
func (s Scope) Includes(h *runtime.Host) bool {
	inBatch := s.Batch == nil || slices.Contains(s.Batch, h)
	return inBatch && !s.Dropped(h) && (s.Limit == nil || s.Limit(h))
}

// Fail is [Run.Fail] for a task of the module.
func (s Scope) Fail(h *runtime.Host, err error) {
	s.Run.Fail(h, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = s.stopped || s.Critical
}

// Begin readies r and returns the context for its tasks.
func (r *Run) Begin(ctx context.Context) context.Context {
	r.slowest = map[string]report.Timing{}
	r.dropped = map[*runtime.Host]bool{}
	r.held = map[item]chan struct{}{}
	r.promised = map[item]string{}
	r.activity = map[*runtime.Host]activity{}
	return context.WithValue(ctx, runKey{}, r)
}

type runKey struct{}

// From returns the run that ctx belongs to, or nil.
func From(ctx context.Context) *Run {
	r, _ := ctx.Value(runKey{}).(*Run)
	return r
}

// ErrSkip, from a Plan, reports the task as skipped on that host.
var ErrSkip = errors.New("skipped")

// Finish counts and reports the outcome of a task.
func (r *Run) Finish(e report.Finished) {
	r.mu.Lock()
	switch e.Status {
	case report.OK:
		r.summary.OK++
	case report.Changed:
		r.summary.Changed++
	case report.Skipped:
		r.summary.Skipped++
	case report.Failed:
		r.summary.Failed++
	}
	if e.Duration > r.slowest[e.Path()].Duration {
		r.slowest[e.Path()] = report.Timing{Step: e.Step, Duration: e.Duration}
	}
	r.mu.Unlock()
	r.Stream.Emit(e)
}

// Fail records an error. A nil host means that no host is to blame, so the run
// stops in any case.
func (r *Run) Fail(h *runtime.Host, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.errs = append(r.errs, err)
	r.dropped[h] = true
	r.stopped = r.stopped || h == nil || !r.KeepGoing
}

// Stopped reports whether no more tasks may start.
func (r *Run) Stopped() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopped
}

// Dropped reports whether a host has failed.
func (r *Run) Dropped(h *runtime.Host) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dropped[h]
}

// Hold waits until no other task holds the named resource of a host.
func (r *Run) Hold(ctx context.Context, h *runtime.Host, name string) (release func(), err error) {
	r.mu.Lock()
	token, ok := r.held[item{h, name}]
	if !ok {
		token = make(chan struct{}, 1)
		r.held[item{h, name}] = token
	}
	r.mu.Unlock()
	select {
	case token <- struct{}{}:
		return func() { <-token }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

const slowestShown = 5

// End returns the totals and every error.
func (r *Run) End() (report.Summary, []error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.summary
	s.DryRun = r.DryRun
	for _, t := range r.slowest {
		s.Slowest = append(s.Slowest, t)
	}
	slices.SortFunc(s.Slowest, func(a, b report.Timing) int { return cmp.Compare(b.Duration, a.Duration) })
	s.Slowest = s.Slowest[:min(slowestShown, len(s.Slowest))]
	return s, slices.Clone(r.errs)
}

// Pause returns after d, or as soon as ctx ends.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
