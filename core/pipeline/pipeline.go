// Package pipeline runs modules of tasks on the hosts of a runtime.
//
// A task finishes on all its hosts before the next task of its module begins,
// unless the module has NoLockstep. Modules run at once unless one names the
// other in After. After a failure, running tasks finish and none start.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
)

// Pipeline is one operation on a set of hosts.
type Pipeline struct {
	Name    string
	Modules []Module
	// Hosts selects, without looking at any, every host that a task may need.
	// They are dialled and locked at the start. The default is all hosts.
	Hosts task.Selector
	// SkipUnreachable goes on, with a warning, without hosts that cannot be reached.
	SkipUnreachable bool
	// Spare selects those of Hosts that may be unreachable even without
	// SkipUnreachable, because another can stand in for them.
	Spare task.Selector
	// ReadOnly promises that no task changes a host, so no lock is taken.
	ReadOnly bool
	// Then, if set, returns the modules that follow, which may so be built from
	// what the earlier ones found. It is called until it returns none, or the run stops.
	Then func() []Module
}

// Module is a list of tasks that run in order.
type Module struct {
	Name string
	// After names the modules that must finish first.
	After []string
	// Batch, if not 0, runs the whole list on that many hosts at a time.
	Batch int
	// Required modules find out what others need, so Only and Skip leave them in.
	Required bool
	// Critical modules stop the run when they fail, even with IgnoreErrors.
	Critical bool
	// Limit, if set, narrows every task to those of its hosts that it accepts.
	Limit func(*runtime.Host) bool
	// NoLockstep lets each host go through the tasks at its own pace, and sends it
	// plain commands ahead of their turns. All still meet at a LocalTask, and at a
	// task with Parallel or Alone. Between those, hosts are selected at the start.
	NoLockstep bool
	Tasks      []task.Task
}

// Options change how a pipeline runs.
type Options struct {
	// DryRun plans every task and applies none.
	DryRun bool
	// IgnoreErrors goes on without the hosts that fail. Run still returns their errors.
	IgnoreErrors bool
	// Parallel is the most hosts that a task works on at once, 64 by default.
	Parallel int
	// Only and Skip hold names of the form "module" or "module/task".
	Only, Skip []string
	// Report receives the events. Nil drops them.
	Report *report.Stream
}

const defaultParallel = 64

// Run connects the hosts and runs the modules. The error joins one
// [*task.Error] for each failure, and the context's error if it ended.
func (p Pipeline) Run(ctx context.Context, rt *runtime.Runtime, o Options) (report.Summary, error) {
	if err := p.Check(o); err != nil {
		return report.Summary{}, err
	}
	start := time.Now()
	run := &step.Run{
		Runtime: rt, Stream: o.Report, DryRun: o.DryRun,
		Parallel: cmp.Or(o.Parallel, defaultParallel), KeepGoing: o.IgnoreErrors,
	}
	ctx = run.Begin(ctx)
	logins, err := p.connect(ctx, run)
	if err != nil {
		return report.Summary{}, err
	}
	// A run that would stop for one host must know of it before it changes another.
	if !o.IgnoreErrors {
		logins.Wait()
	}
	p.schedule(ctx, run, o)
	p.goOn(ctx, run, o)
	logins.Wait()

	summary, errs := run.End()
	summary.Duration = time.Since(start)
	o.Report.Emit(summary)
	return summary, errors.Join(append(errs, ctx.Err())...)
}

func (p Pipeline) goOn(ctx context.Context, run *step.Run, o Options) {
	for p.Then != nil && !run.Stopped() && ctx.Err() == nil {
		if p.Modules = p.Then(); len(p.Modules) == 0 {
			return
		}
		if err := p.Check(Options{}); err != nil {
			run.Fail(nil, err)
			return
		}
		p.schedule(ctx, run, o)
	}
}

func (p Pipeline) schedule(ctx context.Context, run *step.Run, o Options) {
	done := make(map[string]chan struct{}, len(p.Modules))
	for _, m := range p.Modules {
		done[m.Name] = make(chan struct{})
	}
	var wg sync.WaitGroup
	for _, m := range p.Modules {
		wg.Go(func() {
			defer close(done[m.Name])
			for _, name := range m.After {
				<-done[name]
			}
			m.Tasks = o.choose(m)
			m.run(ctx, step.Scope{Run: run, Module: m.Name, Critical: m.Critical, Limit: m.Limit, NoLockstep: m.NoLockstep})
		})
	}
	wg.Wait()
}

func (m Module) run(ctx context.Context, s step.Scope) {
	for _, s.Batch = range m.batches(ctx, s) {
		task.Sequence(ctx, s, m.Tasks)
	}
}

// batches splits the hosts of all the tasks. A nil batch means every host.
func (m Module) batches(ctx context.Context, s step.Scope) [][]*runtime.Host {
	if m.Batch == 0 || s.Stopped() {
		return [][]*runtime.Host{nil}
	}
	var all []*runtime.Host
	for _, t := range m.Tasks {
		// A selector that fails does so again, and is reported, when its task runs.
		hosts, _ := t.Select(ctx, s)
		for _, h := range hosts {
			if !slices.Contains(all, h) {
				all = append(all, h)
			}
		}
	}
	if len(all) == 0 {
		return [][]*runtime.Host{{}}
	}
	return slices.Collect(slices.Chunk(all, m.Batch))
}
