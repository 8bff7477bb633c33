package operation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// journal notes which tasks have changed something.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) String() string { return strings.Join(j.entries, " ") }

// module changes each host, one at a time, and then fails with err.
func (j *journal) module(name string, err error) pipeline.Module {
	return pipeline.Module{Name: name, Batch: 1, Tasks: []task.Task{task.RemoteTask{
		Name: "do", Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
			effect.Announce(ctx, effect.Restart(name), h.Name)
			return action.Change(name, func(context.Context) error {
				j.mu.Lock()
				defer j.mu.Unlock()
				j.entries = append(j.entries, name+"@"+h.Name)
				return err
			}), nil
		}),
	}}}
}

func of(g *Graph) *Operation { return &Operation{Graph: func() *Graph { return g }} }

func TestOperations(t *testing.T) {
	rt := fleet.Start(t, 2, sshd.Options{}).Runtime()
	run := func(t *testing.T, g *Graph, o pipeline.Options) (report.Summary, error) {
		return Run(t.Context(), rt, of(g), o)
	}

	t.Run("a broken host stops the run, whatever the options", func(t *testing.T) {
		var j journal
		op := &Graph{}
		op.InOrder(op.Change(j.module("roll", errors.New("broken"))), j.module("later", nil))
		op.Next = func() (*Operation, error) { panic("the run went on") }
		_, err := run(t, op, pipeline.Options{IgnoreErrors: true})
		expect.Error(t, err, "broken")
		expect.Equal(t, j.String(), "roll@node1")
	})

	for _, c := range []struct {
		name         string
		o            pipeline.Options
		pending      bool
		ran, refusal string
	}{
		{"only a check", pipeline.Options{Only: []string{"look"}}, true, "", ""},
		{"only what needs no safeguard", pipeline.Options{Only: []string{"images"}}, true, "claim images", ""},
		{"past a safeguard", pipeline.Options{Only: []string{"images", "wipe/do"}}, true, "", "leaves out backup, which saves"},
		{"skipping a safeguard", pipeline.Options{Skip: []string{"backup/do"}}, true, "", "leaves out backup, which saves"},
		{"past a safeguard that has nothing to do", pipeline.Options{Only: []string{"wipe"}}, false, "claim wipe", ""},
		{"with the safeguard", pipeline.Options{Only: []string{"backup", "wipe"}}, true, "claim backup wipe", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var j journal
			op := &Graph{}
			op.Check(pipeline.Module{Name: "look", Tasks: []task.Task{cluster.Decide("do", "", func(context.Context, *runtime.Runtime) error { return nil })}})
			first := func(m pipeline.Module) pipeline.Module {
				m.Required, m.Limit = true, func(h *runtime.Host) bool { return h.Name == "node1" }
				return m
			}
			saved := op.InOrder(op.Record(first(j.module("claim", nil))), first(j.module("images", nil)), first(j.module("backup", nil)))
			op.Guard(Safeguard{
				Change: saved, Does: "saves", Protects: []Change{op.Change(first(j.module("wipe", nil)), saved)},
				Needless: !c.pending,
			})
			if _, err := run(t, op, c.o); c.refusal == "" {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, c.refusal)
			}
			expect.Equal(t, strings.ReplaceAll(j.String(), "@node1", ""), c.ran)
		})
	}

	t.Run("the graph is built from what the survey found, and only if that succeeds", func(t *testing.T) {
		for _, refused := range []error{nil, errors.New("refused")} {
			var j journal
			found := "nothing"
			look := cluster.Decide("look", "", func(context.Context, *runtime.Runtime) error {
				found = "something"
				return refused
			})
			op := &Operation{
				Survey: []func() pipeline.Module{func() pipeline.Module { return pipeline.Module{Name: "survey", Tasks: []task.Task{look}} }},
				Graph: func() *Graph {
					g := &Graph{}
					g.Change(j.module(found, nil))
					return g
				},
			}
			_, err := Run(t.Context(), rt, op, pipeline.Options{Skip: []string{"survey"}, IgnoreErrors: true})
			expect.Equal(t, errors.Is(err, refused), true)
			expect.Equal(t, j.String(), map[bool]string{true: "something@node1 something@node2"}[refused == nil])
		}
	})
	t.Run("a preview changes nothing, and stages share one summary", func(t *testing.T) {
		var j journal
		op := &Graph{}
		op.Change(j.module("kubelet", nil))
		op.Next = func() (*Operation, error) {
			next := &Graph{}
			next.Change(j.module("second", nil))
			return of(next), nil
		}
		preview, err := Look(t.Context(), rt, of(op), pipeline.Options{})
		expect.NoError(t, err)
		expect.Contains(t, preview.String(), "kk will change node1, node2: kubelet.\n  It restarts kubelet on node1, node2.\n  More stages follow")
		expect.Equal(t, j.String(), "")

		var changed []int
		_, err = run(t, op, pipeline.Options{Report: report.NewStream(&secret.Mask{}, func(e report.Event) {
			if s, ok := e.(report.Summary); ok {
				changed = append(changed, s.Changed)
			}
		})})
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprint(changed), "[4]")
	})
}
