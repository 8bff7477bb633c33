package step

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// maxSeries is the most commands that a host may still run after another host's failure.
const maxSeries = 32

// series is commands that a host has been sent ahead of their tasks' turns.
type series struct {
	// tasks are those that have yet to collect their outcomes.
	tasks    []string
	outcomes chan outcome
	stop     context.CancelFunc
}

type outcome struct {
	output remote.Output
	err    error
}

// Exec is [runtime.Host.Run]. Without lockstep, it also sends the commands of the tasks that directly follow.
func Exec(ctx context.Context, h *runtime.Host, cmd remote.Command) (remote.Output, error) {
	t, ok := turnOn(ctx, h)
	if !ok || !t.sendsAhead {
		return h.Run(ctx, cmd)
	}
	if t.sent == nil {
		t.send()
	}
	if t.sent == nil {
		return h.Run(ctx, cmd)
	}
	return t.collect(ctx)
}

func (t turn) send() {
	var tasks []string
	var commands []remote.Command
	for o := range t.outlooks {
		if o.Command != nil {
			tasks, commands = append(tasks, o.Task), append(commands, *o.Command)
		}
		if o.Paths != nil || o.Last || len(commands) == maxSeries {
			break
		}
	}
	if len(tasks) < 2 || tasks[0] != t.task {
		return
	}
	ctx, stop := context.WithCancel(t.ctx)
	s := &series{tasks: tasks, outcomes: make(chan outcome, len(tasks)), stop: stop}
	t.sent = s
	ended := t.run.begin(t.host)
	go func() {
		defer close(s.outcomes)
		defer ended()
		t.host.RunInOrder(ctx, commands, func(out remote.Output, err error) { s.outcomes <- outcome{out, err} })
	}()
}

func (t turn) collect(ctx context.Context) (remote.Output, error) {
	s := t.sent
	defer context.AfterFunc(ctx, s.stop)()
	i := slices.Index(s.tasks, t.task)
	o := outcome{remote.Output{ExitCode: -1}, errNotSent}
	for range i + 1 {
		if next, ok := <-s.outcomes; ok {
			o = next
		}
	}
	if s.tasks = s.tasks[i+1:]; o.err != nil || len(s.tasks) == 0 {
		t.Close()
	}
	return o.output, timedOut(ctx, o.err)
}

// Owes reports whether the host runs commands whose tasks have yet to report them.
func (l *Lane) Owes() bool { return l.sent != nil }

// Close ends what has been sent ahead.
func (l *Lane) Close() {
	if s := l.sent; s != nil {
		if len(s.tasks) > 0 {
			s.stop()
		}
		// Those that are left are of no task's.
		for range s.outcomes { //nolint:revive // it waits for the end
		}
		s.stop()
		l.sent = nil
	}
}

var errNotSent = errors.New("another module changed the task after the host had been sent its commands")

// timedOut words a command that was stopped for its task's deadline as any other would be.
func timedOut(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return stoppedError{strings.Replace(err.Error(), context.Canceled.Error(), ctx.Err().Error(), 1), ctx.Err()}
}

type stoppedError struct {
	text  string
	cause error
}

func (e stoppedError) Error() string { return e.text }
func (e stoppedError) Unwrap() error { return e.cause }
