// Package operation runs one of the installer's commands: it looks, decides, and then changes.
package operation

import (
	"context"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/hostproxy"
	"github.com/kubekeel/kubekeel/runtime"
)

// Stage builds an operation. Each starts from what the hosts say, as a new command would.
type Stage func() (*Operation, error)

// Operation is built as it runs, each part from what the earlier ones have found. Built
// before that, from nothing found, the parts still have the names and the order that they will have.
type Operation struct {
	Name string
	// Hosts, SkipUnreachable and ReadOnly are those of a [pipeline.Pipeline].
	Hosts                     task.Selector
	SkipUnreachable, ReadOnly bool
	// KeepsProxy leaves the hosts' proxy variables to the commands, of which some are the user's.
	KeepsProxy bool
	// Survey looks and decides, one part after another. No selection leaves any out.
	Survey []func() pipeline.Module
	// Graph is built from the plan.
	Graph func() *Graph
}

// Modules lists all that the operation has, without touching a host. Parts of the survey with one name count as one.
func (op *Operation) Modules() []pipeline.Module {
	var all []pipeline.Module
	for _, part := range op.Survey {
		m := part()
		if last := len(all) - 1; last >= 0 && all[last].Name == m.Name {
			all[last].Tasks = append(all[last].Tasks, m.Tasks...)
		} else {
			all = append(all, pipeline.Module{Name: m.Name, Required: true, Tasks: m.Tasks})
		}
	}
	return append(all, op.Graph().modules()...)
}

// Validate reports, without touching a host, a selection that names what the operation lacks.
func (op *Operation) Validate(o pipeline.Options) error {
	return pipeline.Pipeline{Modules: op.Modules()}.Check(o)
}

type dryRunKey struct{}

// IsDryRun is for building a user's Pipeline file, whose templates must know what has not run.
func IsDryRun(ctx context.Context) bool { return ctx.Value(dryRunKey{}) == true }

// run returns the stage that follows, if there is one.
func (op *Operation) run(ctx context.Context, rt *runtime.Runtime, o pipeline.Options) (summary report.Summary, next Stage, err error) {
	if !op.KeepsProxy {
		ctx = hostproxy.Hide(ctx)
	}
	ctx = context.WithValue(ctx, dryRunKey{}, o.DryRun)
	selection, survey, built := o, op.Survey, false
	var end func()
	then := func() (modules []pipeline.Module) {
		switch {
		case len(survey) > 0:
			modules, survey = []pipeline.Module{survey[0]()}, survey[1:]
		case !built:
			g := op.Graph()
			modules, next, end, built = g.selected(selection), g.Next, g.End, true
		}
		for i := range modules {
			// To go on without a host that does not answer is one thing, and to go on after breaking one another.
			modules[i].Critical = !op.ReadOnly
		}
		return modules
	}
	o.Only, o.Skip = nil, nil
	summary, err = pipeline.Pipeline{Name: op.Name, Hosts: op.Hosts, SkipUnreachable: op.SkipUnreachable, ReadOnly: op.ReadOnly, Then: then}.Run(ctx, rt, o)
	if end != nil {
		end()
	}
	return summary, next, err
}
