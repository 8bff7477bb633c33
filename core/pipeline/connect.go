package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// connect dials the pipeline's hosts at once, and lets tasks ask for each of
// them through run.Ready.
func (p Pipeline) connect(ctx context.Context, run *step.Run) (*sync.WaitGroup, error) {
	selector := p.Hosts
	if selector == nil {
		selector = task.AllHosts
	}
	hosts, err := selector(ctx, run.Runtime)
	if err != nil {
		return nil, err
	}
	var spare []*runtime.Host
	if p.Spare != nil {
		if spare, err = p.Spare(ctx, run.Runtime); err != nil {
			return nil, err
		}
	}
	var holder string
	if !run.DryRun && !p.ReadOnly {
		holder = p.holder()
	}
	ready := map[*runtime.Host]func() bool{}
	for _, h := range run.Runtime.Hosts() {
		ready[h] = sync.OnceValue(func() bool {
			return login(ctx, run, h, holder, p.SkipUnreachable || slices.Contains(spare, h))
		})
	}
	run.Ready = func(h *runtime.Host) bool { return ready[h]() }

	var logins sync.WaitGroup
	for _, h := range hosts {
		logins.Go(func() { run.Ready(h) })
	}
	return &logins, nil
}

func login(ctx context.Context, run *step.Run, h *runtime.Host, holder string, optional bool) bool {
	at := report.Step{Module: "connect", Task: "login", Host: h.Name}
	start := time.Now()
	run.Stream.Emit(report.Started{Step: report.Step{Module: at.Module, Task: at.Task}, Desc: "Log in", Hosts: 1})
	err := h.Connect(ctx)
	if err == nil && holder != "" {
		err = h.Conn().Lock(ctx, holder)
	}
	_, unreachable := errors.AsType[*remote.ConnectError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		run.Stream.Emit(report.Progress{Step: at, Done: true})
	case unreachable && optional:
		run.Stream.Emit(report.Progress{Step: at, Done: true})
		report.Warnf(run.Stream.At(ctx, at), "going on without this host: %v", err)
	default:
		run.Fail(h, &task.Error{Step: at, Err: err})
		run.Finish(report.Finished{Step: at, Status: report.Failed, Attempts: 1, Duration: time.Since(start), Error: err.Error()})
	}
	return err == nil
}

// holder is what a second run is told about this one.
func (p Pipeline) holder() string {
	who := fmt.Sprint("uid ", os.Getuid())
	if u, err := user.Current(); err == nil {
		who = u.Username
	}
	where, _ := os.Hostname()
	return fmt.Sprintf("%q run by %s on %s (pid %d) since %s", p.Name, who, where, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
}
