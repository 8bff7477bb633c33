package task

import (
	"context"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Sequence runs the tasks of a module. Like the methods of [Task], it is for the pipeline.
func Sequence(ctx context.Context, s step.Scope, tasks []Task) {
	var mu sync.Mutex
	lanes := map[*runtime.Host]*step.Lane{}
	laneOf := func(h *runtime.Host) *step.Lane {
		mu.Lock()
		defer mu.Unlock()
		if lanes[h] == nil {
			lanes[h] = s.NewLane(ctx, h, false)
		}
		return lanes[h]
	}
	for len(tasks) > 0 && !s.Stopped() && ctx.Err() == nil {
		if free := unhindered(s, tasks); len(free) > 0 {
			runFreely(ctx, s, free)
			tasks = tasks[len(free):]
			continue
		}
		left, inStep := tasks, s
		inStep.Turn = func(ctx context.Context, h *runtime.Host) context.Context {
			return laneOf(h).Turn(ctx, left[0].ID(), outlooks(ctx, h, left))
		}
		left[0].Run(ctx, inStep)
		tasks = tasks[1:]
	}
}

// unhindered returns the first tasks, if each host may go through them at its own pace.
// A task that limits its hosts, or runs on the workstation, is a point where all meet.
func unhindered(s step.Scope, tasks []Task) (free []RemoteTask) {
	for _, t := range tasks {
		t, isRemote := t.(RemoteTask)
		if !s.NoLockstep || !isRemote || t.Parallel > 0 || t.Alone != nil {
			break
		}
		free = append(free, t)
	}
	return free
}

func runFreely(ctx context.Context, s step.Scope, tasks []RemoteTask) {
	var hosts []*runtime.Host
	own := map[*runtime.Host][]Task{}
	for _, t := range tasks {
		for _, h := range t.begin(ctx, s) {
			if own[h] == nil {
				hosts = append(hosts, h)
			}
			own[h] = append(own[h], t)
		}
	}
	var g errgroup.Group
	g.SetLimit(s.Parallel)
	for _, h := range hosts {
		g.Go(func() error {
			runOwn(ctx, s, h, own[h])
			return nil
		})
	}
	_ = g.Wait()
}

func runOwn(ctx context.Context, s step.Scope, h *runtime.Host, tasks []Task) {
	lane := s.NewLane(ctx, h, true)
	defer lane.Close()
	for i, t := range tasks {
		// What the host has been sent, it runs; so that is reported, whatever has happened elsewhere.
		goesOn := lane.Owes() || (!s.Stopped() && ctx.Err() == nil)
		if !goesOn || s.Dropped(h) || !s.Ready(h) {
			s.Stream.Emit(report.Progress{Step: report.Step{Module: s.Module, Task: t.ID(), Host: h.Name}, Done: true})
			continue
		}
		s.Turn = func(ctx context.Context, h *runtime.Host) context.Context {
			return lane.Turn(ctx, t.ID(), outlooks(ctx, h, tasks[i:]))
		}
		t.(RemoteTask).runOn(ctx, s, h)
	}
}

func outlooks(ctx context.Context, h *runtime.Host, tasks []Task) iter.Seq[step.Outlook] {
	return func(yield func(step.Outlook) bool) {
		for _, t := range tasks {
			t, isRemote := t.(RemoteTask)
			if !isRemote || t.Prepare != nil || t.Exclusive != "" {
				return
			}
			o, known := foresee(ctx, h, t.Action)
			// Were the connection lost, a second attempt would repeat the commands behind it too.
			o.Task, o.Last = t.Name, t.Attempts > 1
			if !known || !yield(o) {
				return
			}
		}
	}
}

func foresee(ctx context.Context, h *runtime.Host, a action.Action) (o step.Outlook, known bool) {
	switch a := a.(type) {
	case step.Foreseer:
		return a.Foresee(ctx, h)
	case action.Template:
		return foresee(ctx, h, a.Copy())
	case action.Copy:
		return foresee(ctx, h, action.Copies{a})
	case action.Copies:
		for _, c := range a {
			o.Paths = append(o.Paths, c.Dest)
		}
		return o, !slices.ContainsFunc(a, func(c action.Copy) bool { return c.Validate != "" })
	case action.Command:
		isPlain := a.Unless == "" && a.Creates == "" && a.Stdin == nil && !a.AsUser
		return step.Outlook{Command: &remote.Command{Script: a.Script, Args: a.Args, Env: a.Env}}, isPlain
	}
	return o, false
}
