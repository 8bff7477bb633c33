package roll

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/sshd"
)

const settings = "/run/part.conf"

// part works unless its file says bad. starts lists what it was started with.
func part(h *runtime.Host, starts *[]string) Part {
	var has string
	return Part{
		Name: "the part", Files: Beside(settings),
		Start: func(ctx context.Context) error {
			text, err := cluster.ReadFile(ctx, h, settings)
			has, *starts = string(text), append(*starts, h.Name+"="+string(text))
			return err
		},
		Works: func(ctx context.Context) error {
			if has == "bad" {
				return errors.New("it is bad")
			}
			return ctx.Err()
		},
	}
}

func write(h *runtime.Host, text string) func(context.Context) error {
	return func(ctx context.Context) error {
		return action.Do(ctx, h, action.Copy{Source: action.Bytes([]byte(text)), Dest: settings})
	}
}

func TestRoll(t *testing.T) {
	rt := fleet.Start(t, 3, sshd.Options{}).Runtime()
	h := rt.Host("node1")
	var starts []string
	fresh := func(t *testing.T) *Roll {
		for _, h := range rt.Hosts() {
			expect.NoError(t, h.Connect(t.Context()))
			expect.NoError(t, write(h, "old")(t.Context()))
		}
		starts = nil
		return New(cluster.Spec{Cluster: *golden.Cluster(t, "")})
	}
	ends := func(t *testing.T, wantStarts, wantText string) {
		t.Helper()
		expect.Equal(t, strings.Join(starts, " "), wantStarts)
		texts, err := cluster.ReadFiles(t.Context(), h, settings, settings+".previous")
		expect.NoError(t, err)
		expect.Equal(t, string(texts[0])+"|"+string(texts[1]), wantText)
	}
	rollOut := func(t *testing.T, r *Roll, text string) error {
		set := action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
			plan, err := action.Copy{Source: action.Bytes([]byte(text)), Dest: settings}.Plan(ctx, h)
			return r.Plan(h, func(h *runtime.Host) Part { return part(h, &starts) }, plan), err
		})
		rolled := r.Task(task.RemoteTask{Name: "set", Hosts: task.AllHosts, Action: set}, func(*runtime.Host) bool { return true })
		_, err := pipeline.Pipeline{Modules: []pipeline.Module{{Name: "m", Tasks: []task.Task{rolled}}}}.Run(t.Context(), rt, pipeline.Options{})
		return err
	}

	t.Run("a good change reaches each host that lacks it, in order", func(t *testing.T) {
		r := fresh(t)
		expect.NoError(t, write(rt.Host("node2"), "new")(t.Context()))
		expect.NoError(t, rollOut(t, r, "new"))
		ends(t, "node1=new node3=new", "new|")
	})
	t.Run("a bad one is taken back, and reaches no other", func(t *testing.T) {
		expect.Error(t, rollOut(t, fresh(t), "bad"), "it is bad", ErrUndone.Error())
		ends(t, "node1=bad node1=old", "old|")
	})
	t.Run("after a failure, no other module of a wary run changes anything", func(t *testing.T) {
		r := fresh(t)
		r.Wary = true
		expect.Error(t, r.Change(t.Context(), h, part(h, &starts), write(h, "bad")), "it is bad")
		expect.Error(t, r.Change(t.Context(), h, part(h, &starts), write(h, "new")), "stays as it is")
		ends(t, "node1=bad node1=old", "old|")
	})
	t.Run("a gate that refuses changes nothing", func(t *testing.T) {
		r, p := fresh(t), part(h, &starts)
		p.Gate = func(context.Context) error { return errors.New("no quorum") }
		expect.Error(t, r.Change(t.Context(), h, p, write(h, "new")), "no quorum")
		ends(t, "", "old|")
	})
	for oneWay, want := range map[bool][2]string{false: {"node1=old", "old|"}, true: {"", "new|old"}} {
		t.Run(fmt.Sprint("Ctrl-C, with OneWay ", oneWay), func(t *testing.T) {
			r, p := fresh(t), part(h, &starts)
			p.OneWay = oneWay
			ctx, interrupt := context.WithCancel(t.Context())
			err := r.Change(ctx, h, p, func(ctx context.Context) error {
				expect.NoError(t, write(h, "new")(ctx))
				interrupt()
				return ctx.Err()
			})
			expect.Equal(t, errors.Is(err, context.Canceled), true)
			ends(t, want[0], want[1])
			expect.NoError(t, p.Forget(t.Context(), h))
		})
	}
	for text, want := range map[string][2]string{"new": {"node1=new", "new|"}, "bad": {"node1=bad node1=old", "old|"}} {
		t.Run("the next run finishes a "+text+" change that was cut off", func(t *testing.T) {
			r, p := fresh(t), part(h, &starts)
			expect.NoError(t, p.KeepAll(t.Context(), h))
			expect.NoError(t, write(h, text)(t.Context()))
			expect.NoError(t, r.Resume(t.Context(), h, p))
			ends(t, want[0], want[1])
		})
	}
}
