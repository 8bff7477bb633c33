package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// diary records when each task begins and ends, around a real command.
type diary struct {
	mu      sync.Mutex
	entries []string
}

func (d *diary) note(entry string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries = append(d.entries, entry)
}

// task takes longer on node1, so that an engine which did not wait would show it.
func (d *diary) task(name string) task.RemoteTask {
	return task.RemoteTask{Name: name, Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
		d.note("+" + name + "@" + h.Name)
		defer d.note("-" + name + "@" + h.Name)
		_, err := h.Run(ctx, remote.Command{Script: `[ "$(uname -n)" != node1 ] || sleep 0.1`})
		return err
	})}
}

// before expects all that starts with first to end before any of second begins.
func (d *diary) before(t *testing.T, first, second string) {
	t.Helper()
	begins := slices.IndexFunc(d.entries, func(e string) bool { return strings.HasPrefix(e, "+"+second) })
	ends := func(e string) bool { return strings.HasPrefix(e, "-"+first) }
	if begins < 0 || !slices.ContainsFunc(d.entries, ends) || slices.ContainsFunc(d.entries[begins:], ends) {
		t.Fatalf("%s did not end before %s began: %v", first, second, d.entries)
	}
}

func TestOrder(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 3, sshd.Options{})
	rt := f.Runtime()
	ok := func(t *testing.T, o pipeline.Options, modules ...pipeline.Module) outcome {
		t.Helper()
		out := run(t.Context(), rt, o, modules...)
		expect.NoError(t, out.err)
		return out
	}

	t.Run("a task ends everywhere before the next, and a module before those after it", func(t *testing.T) {
		var d diary
		late := pipeline.Module{Name: "late", After: []string{"early"}, Tasks: []task.Task{d.task("c")}}
		ok(t, pipeline.Options{}, late, module("early", d.task("a"), d.task("b")))
		d.before(t, "a", "b")
		d.before(t, "b", "c")
	})

	t.Run("unrelated modules overlap on one host", func(t *testing.T) {
		meet := func(mine, theirs string) pipeline.Module {
			return module(mine, script("meet", "touch /tmp/"+mine+"; until [ -e /tmp/"+theirs+" ]; do sleep 0.02; done"))
		}
		expect.Equal(t, ok(t, pipeline.Options{}, meet("a", "b"), meet("b", "a")).Changed, 6)
	})

	t.Run("hosts work at once", func(t *testing.T) {
		var all sync.WaitGroup
		all.Add(3)
		meet := action.Look(func(context.Context, *runtime.Host) error {
			all.Done()
			all.Wait()
			return nil
		})
		expect.Equal(t, ok(t, pipeline.Options{}, module("m", task.RemoteTask{Name: "meet", Action: meet})).OK, 3)
	})

	t.Run("the run and the task each limit the hosts at once", func(t *testing.T) {
		for _, limits := range [][2]int{{1, 0}, {0, 1}, {1, 3}} {
			var d diary
			one := d.task("a")
			one.Parallel = limits[1]
			ok(t, pipeline.Options{Parallel: limits[0]}, module("m", one))
			expect.Equal(t, strings.Join(d.entries, " "), "+a@node1 -a@node1 +a@node2 -a@node2 +a@node3 -a@node3")
		}
	})

	t.Run("a batch runs all tasks before the next begins", func(t *testing.T) {
		var d diary
		ok(t, pipeline.Options{}, pipeline.Module{Name: "m", Batch: 2, Tasks: []task.Task{d.task("a"), d.task("b")}})
		d.before(t, "a@node1", "b@node2")
		d.before(t, "b@node1", "a@node3")
		d.before(t, "b@node2", "a@node3")
		d.before(t, "a@node3", "b@node3")
	})

	t.Run("exclusive tasks take turns on a host", func(t *testing.T) {
		apt := script("apt", "mkdir /tmp/apt && sleep 0.1 && rmdir /tmp/apt")
		apt.Exclusive = "packages"
		expect.Equal(t, ok(t, pipeline.Options{}, module("a", apt), module("b", apt), module("c", apt)).Changed, 9)
	})

	t.Run("only and skip", func(t *testing.T) {
		on1 := func(name string) task.Task {
			t := script(name, "true")
			t.Hosts = task.Host("node1")
			return t
		}
		modules := []pipeline.Module{
			{Name: "facts", Required: true, Tasks: []task.Task{on1("f")}},
			module("a", on1("a1"), on1("a2")),
			{Name: "b", After: []string{"a"}, Tasks: []task.Task{on1("b1")}},
		}
		for want, o := range map[string]pipeline.Options{
			"b1 f":    {Only: []string{"b"}},
			"a2 b1 f": {Skip: []string{"a/a1", "facts"}},
			"a1 f":    {Only: []string{"a"}, Skip: []string{"a/a2"}},
			"a2 f":    {Only: []string{"a/a2"}},
		} {
			expect.Equal(t, strings.ReplaceAll(ok(t, o, modules...).statuses(), "@node1=changed", ""), want)
		}
	})

	t.Run("selectors and Prepare", func(t *testing.T) {
		is := func(name string) task.Prepare {
			return func(_ context.Context, h *runtime.Host) (bool, error) { return h.Name == name, nil }
		}
		a, b := script("a", "true"), script("b", "true")
		a.Hosts = task.Union(task.Role("worker"), task.Host("node2"), task.Role("master")).Where(func(h *runtime.Host) bool { return h.Name != "node3" })
		b.Prepare = task.All(task.If(true), task.Not(is("node2")))
		expect.Equal(t, ok(t, pipeline.Options{}, module("m", a, b)).statuses(),
			"a@node1=changed a@node2=changed b@node1=changed b@node2=skipped b@node3=changed")
	})

	t.Run("a local task gets what hosts found, and a dry run does not apply it", func(t *testing.T) {
		var names task.PerHost[string]
		var applied atomic.Int32
		look, local := script("look", ""), task.LocalTask{Name: "local"}
		look.Action = action.Command{Script: "uname -n", ReadOnly: true}
		look.Observe = func(h *runtime.Host, o task.Outcome) { names.Set(h, string(o.Result.Stdout)) }
		local.Plan = func(_ context.Context, rt *runtime.Runtime) (action.Plan, error) {
			return action.Change(names.Get(rt.Host("node3")), func(context.Context) error {
				applied.Add(1)
				return nil
			}), nil
		}
		expect.Equal(t, ok(t, pipeline.Options{DryRun: true}, module("m", look, local)).diffs(), "node3\n")
		expect.Equal(t, applied.Load(), 0)
		ok(t, pipeline.Options{}, module("m", look, local))
		expect.Equal(t, applied.Load(), 1)
	})

	t.Run("not yet is a change in a dry run and a failure in a real one", func(t *testing.T) {
		m := module("m", task.RemoteTask{Name: "a", Action: action.Look(func(context.Context, *runtime.Host) error { return action.ErrNotYet })})
		expect.Equal(t, ok(t, pipeline.Options{DryRun: true}, m).Changed, 3)
		expect.Equal(t, errors.Is(run(t.Context(), rt, pipeline.Options{}, m).err, action.ErrNotYet), true)
	})
}

func TestCheck(t *testing.T) {
	t.Parallel()
	after := func(name string, after ...string) pipeline.Module { return pipeline.Module{Name: name, After: after} }
	for want, c := range map[string]struct {
		modules []pipeline.Module
		options pipeline.Options
	}{
		"the name a is used twice":                 {modules: []pipeline.Module{after("a"), after("a")}},
		"the name a/t is used twice":               {modules: []pipeline.Module{module("a", script("t", ":"), script("t", ":"))}},
		`comes after "z", which does not exist`:    {modules: []pipeline.Module{after("a", "z")}},
		"each other: b after c after b":            {modules: []pipeline.Module{after("a", "b"), after("b", "c"), after("c", "b")}},
		`no module or task "a/x"; the modules are`: {[]pipeline.Module{after("a")}, pipeline.Options{Skip: []string{"a/x"}}},
		"batch size -1":                            {modules: []pipeline.Module{{Name: "a", Batch: -1}}},
	} {
		// Without a Runtime, Run can only succeed in refusing.
		_, err := pipeline.Pipeline{Modules: c.modules}.Run(t.Context(), nil, c.options)
		expect.Error(t, err, want)
	}
}
