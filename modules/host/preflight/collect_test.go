package preflight

import (
	"context"
	"errors"
	"testing"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

func TestCollect(t *testing.T) {
	c := golden.Cluster(t, "")
	want := plan.Cluster{Spec: cluster.Spec{Cluster: *c}}
	checks := New(want, progress.New(want), nil, nil, nil).Thorough()
	module := func(name string, err error, after ...string) pipeline.Module {
		return checks.Collect(pipeline.Module{Name: name, After: after, Tasks: []task.Task{
			cluster.Decide("decide", "", func(context.Context, *runtime.Runtime) error { return err }),
		}})
	}
	rt := runtime.New(c, runtime.Options{WorkDir: t.TempDir()})
	run := func(modules ...pipeline.Module) error {
		nobody := task.Selector(task.AllHosts).Where(func(*runtime.Host) bool { return false })
		_, err := pipeline.Pipeline{Hosts: nobody, Modules: modules}.Run(t.Context(), rt, pipeline.Options{})
		return err
	}
	crash := errors.New("no refusal")

	expect.NoError(t, run(
		module("names", errors.Join(refusal.New("Rename it.", "node2 is taken"), refusal.New("Wait.", "all is busy"))),
		module("next", nil, "names"), module("builds-on-it", crash, "next"),
		module("dns-check", refusal.Input("Move it.", "node3 has the address")),
	))
	expect.Error(t, checks.report(t.Context(), rt), "3 errors (node2 names, node3 dns, names)", "Rename it.", "(all)")
	expect.Error(t, run(module("apart", errors.Join(refusal.New("", "mixed"), crash))), "no refusal")
}
