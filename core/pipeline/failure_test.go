package pipeline_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

const failOnNode2 = `[ "$(uname -n)" != node2 ] || { seq 100; echo broken >&2; exit 7; }`

func TestFailure(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 3, sshd.Options{})
	rt := f.Runtime()

	t.Run("stops the run, and says where, what and why", func(t *testing.T) {
		next := pipeline.Module{Name: "next", After: []string{"m"}, Tasks: []task.Task{script("c", "true")}}
		out := run(t.Context(), rt, pipeline.Options{}, module("m", script("a", failOnNode2), script("b", "true")), next)
		expect.Equal(t, out.statuses(), "a@node1=changed a@node2=failed a@node3=changed")
		expect.Error(t, out.err, "node2: m/a: exit status 7\n  $ "+failOnNode2+"\n  | 89\n", "| 100\n  | broken")
		exit, ok := errors.AsType[*runtime.ExitError](out.err)
		expect.Equal(t, ok && exit.Output.ExitCode == 7, true)
	})

	t.Run("lets a running task of another module finish", func(t *testing.T) {
		bad := script("bad", "until [ -e /tmp/running ]; do sleep 0.02; done; false")
		slow := task.RemoteTask{Name: "slow", Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			if err := action.Do(ctx, h, action.Command{Script: "touch /tmp/running"}); err != nil {
				return err
			}
			for !step.From(ctx).Stopped() {
				time.Sleep(time.Millisecond)
			}
			return action.Do(ctx, h, action.Command{Script: "true"})
		})}
		bad.Hosts, slow.Hosts = task.Host("node1"), task.Host("node1")
		out := run(t.Context(), rt, pipeline.Options{}, module("a", bad), module("b", slow, script("never", "true")))
		expect.Equal(t, out.statuses(), "bad@node1=failed slow@node1=ok")
	})

	t.Run("stops a rolling change at its batch", func(t *testing.T) {
		out := run(t.Context(), rt, pipeline.Options{}, pipeline.Module{Name: "m", Batch: 1, Tasks: []task.Task{script("a", failOnNode2), script("b", "true")}})
		expect.Equal(t, out.statuses(), "a@node1=changed a@node2=failed b@node1=changed")
	})

	t.Run("with IgnoreErrors drops only that host", func(t *testing.T) {
		out := run(t.Context(), rt, pipeline.Options{IgnoreErrors: true}, module("m", script("a", failOnNode2), script("b", "true")))
		expect.Equal(t, out.statuses(), "a@node1=changed a@node2=failed a@node3=changed b@node1=changed b@node3=changed")
		expect.Error(t, out.err, "node2: m/a")
	})

	t.Run("that the task ignores is none", func(t *testing.T) {
		a := script("a", failOnNode2)
		a.IgnoreErrors = true
		out := run(t.Context(), rt, pipeline.Options{}, module("m", a, script("b", "true")))
		expect.NoError(t, out.err)
		expect.Contains(t, out.statuses(), "a@node2=ok", "b@node2=changed")
	})

	t.Run("is rolled back once, after the last attempt, where it happened", func(t *testing.T) {
		a := script("a", "echo try >>/tmp/log; "+failOnNode2)
		a.Attempts, a.Delay, a.Rollback = 2, time.Millisecond, action.Command{Script: "echo undo >>/tmp/log"}
		out := run(t.Context(), rt, pipeline.Options{}, module("m", a))
		expect.Error(t, out.err, "exit status 7")
		expect.Equal(t, f.Read("/tmp/log"), "try|try\ntry\nundo|try")

		a.Rollback = action.Command{Script: "exit 9"}
		out = run(t.Context(), rt, pipeline.Options{}, module("m", a))
		expect.Error(t, out.err, "exit status 7")
		expect.Contains(t, strings.Join(out.notices, "\n"), "node2: m/a: the rollback failed too: exit status 9")
	})
}

func TestRetry(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 1, sshd.Options{}).Delay(0)
	rt := f.Runtime()
	try := func(t *testing.T, attempts int, a action.Action) outcome {
		return run(t.Context(), rt, pipeline.Options{}, module("m", task.RemoteTask{Name: "a", Action: a, Attempts: attempts, Delay: time.Millisecond}))
	}

	t.Run("ends at the first success", func(t *testing.T) {
		out := try(t, 5, action.Command{Script: `echo >>/tmp/n; [ "$(wc -l </tmp/n)" = 3 ]`})
		expect.NoError(t, out.err)
		expect.Equal(t, out.finished[0].Attempts, 3)
	})

	t.Run("plans again", func(t *testing.T) {
		out := try(t, 5, action.Command{Script: "touch /tmp/made; false", Creates: "/tmp/made"})
		expect.NoError(t, out.err)
		expect.Equal(t, out.finished[0].Attempts, 2)
	})

	t.Run("leaves a permanent error", func(t *testing.T) {
		out := try(t, 5, action.Copy{Source: action.Bytes(nil), Dest: "/etc"})
		expect.Error(t, out.err, "/etc is a folder")
		expect.Equal(t, out.finished[0].Attempts, 1)
	})

	t.Run("of the wait alone still reports the change", func(t *testing.T) {
		out := try(t, 2, action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
			p, err := action.Copy{Source: action.Bytes([]byte("new\n")), Dest: "/srv/f"}.Plan(ctx, h)
			if p.Apply != nil {
				p.Wait = func(context.Context) (action.Result, error) { return action.Result{}, errors.New("not ready") }
			}
			return p, err
		}))
		expect.Equal(t, out.statuses(), "a@node1=changed")
		expect.Contains(t, out.diffs(), "+new")
	})

	t.Run("alone repeats a command that lost its connection", func(t *testing.T) {
		for attempts, want := range map[int]string{1: "run", 2: "run\nrun"} {
			f.Servers[0].Sh("rm -f /tmp/runs")
			ended := make(chan outcome)
			go func() {
				ended <- try(t, attempts, action.Command{Script: `echo run >>/tmp/runs; [ "$(wc -l </tmp/runs)" = 2 ] || sleep 600`})
			}()
			expect.Eventually(t, "the command runs", func() bool { return f.Runs(0, "sleep 600") && f.Read("/tmp/runs") == "run" })
			f.Relays[0].Cut()
			expect.Equal(t, errors.Is((<-ended).err, remote.ErrLost), attempts == 1)
			expect.Equal(t, f.Read("/tmp/runs"), want)
			expect.Eventually(t, "the command has ended", func() bool { return !f.Runs(0, "sleep 600") })
		}
	})
}

func TestTimeoutAndCancellation(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 1, sshd.Options{})
	rt := f.Runtime()
	gone := func() bool { return !f.Runs(0, "sleep 600") }

	slow := script("slow", "sleep 600 & sleep 600")
	slow.Timeout, slow.Attempts, slow.Delay = 200*time.Millisecond, 2, time.Millisecond
	slow.Rollback = action.Command{Script: "echo undo >>/tmp/log"}
	out := run(t.Context(), rt, pipeline.Options{}, module("m", slow))
	expect.Error(t, out.err, "node1: m/slow: timed out after 200ms\n  $ sleep 600")
	expect.Equal(t, out.finished[0].Attempts, 2)
	expect.Equal(t, f.Read("/tmp/log"), "undo")
	expect.Eventually(t, "the command and its child have ended", gone)

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan outcome)
	slow.Timeout, slow.IgnoreErrors = 0, true
	go func() {
		ended <- run(ctx, rt, pipeline.Options{}, module("m", script("first", "true"), slow, script("never", "true")))
	}()
	expect.Eventually(t, "the command runs", func() bool { return !gone() })
	cancel()
	out = <-ended
	expect.Equal(t, errors.Is(out.err, context.Canceled), true)
	expect.Error(t, out.err, "m/slow: interrupted")
	expect.Equal(t, out.statuses(), "first@node1=changed slow@node1=failed")
	expect.Eventually(t, "the command and its child have ended", gone)
}

func TestDeadHost(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 2, sshd.Options{})
	rt := f.Runtime()
	f.Servers[1].Stop()
	modules := []pipeline.Module{module("m", script("a", "true"))}

	out := run(t.Context(), rt, pipeline.Options{}, modules...)
	expect.Equal(t, out.statuses(), "login@node2=failed")
	_, unreachable := errors.AsType[*remote.ConnectError](out.err)
	expect.Equal(t, unreachable, true)

	out = run(t.Context(), rt, pipeline.Options{IgnoreErrors: true}, modules...)
	expect.Equal(t, out.statuses(), "a@node1=changed login@node2=failed")

	for _, p := range []pipeline.Pipeline{{SkipUnreachable: true}, {Spare: task.Host("node2")}} {
		p.Modules = modules
		out = runPipeline(t.Context(), rt, pipeline.Options{}, p)
		expect.NoError(t, out.err)
		expect.Equal(t, out.statuses(), "a@node1=changed")
		expect.Contains(t, strings.Join(out.notices, ""), "node2: connect/login: going on without this host")
	}
}

func TestSilentHostDelaysNoOther(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 2, sshd.Options{})
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer silent.Close()
	rt := f.Runtime()
	rt.Host("node1").Port = silent.Addr().(*net.TCPAddr).Port

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	a := script("a", "true")
	a.Observe = func(*runtime.Host, task.Outcome) { cancel() }
	// Had node2 waited for the login to time out, that would be among the outcomes.
	expect.Equal(t, run(ctx, rt, pipeline.Options{IgnoreErrors: true}, module("m", a)).statuses(), "a@node2=changed")
}

func TestLock(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 2, sshd.Options{})
	change, look := module("m", script("a", "true")), module("m", task.RemoteTask{Name: "a", Action: action.Command{Script: "true", ReadOnly: true}})
	holder := f.Runtime()
	first := runPipeline(t.Context(), holder, pipeline.Options{}, pipeline.Pipeline{Name: "first", Hosts: task.Host("node2")})
	expect.NoError(t, first.err)

	rt := f.Runtime()
	expect.Equal(t, run(t.Context(), rt, pipeline.Options{DryRun: true}, change).Changed, 2)
	expect.Equal(t, runPipeline(t.Context(), rt, pipeline.Options{}, pipeline.Pipeline{ReadOnly: true, Modules: []pipeline.Module{look}}).OK, 2)
	second := run(t.Context(), rt, pipeline.Options{}, change)
	expect.Equal(t, second.statuses(), "login@node2=failed")
	expect.Error(t, second.err, `another run is changing this host: "first" run by root`)

	expect.NoError(t, holder.Close())
	expect.NoError(t, run(t.Context(), rt, pipeline.Options{}, change).err)
}
