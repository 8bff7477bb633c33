package operation

import (
	"context"
	"errors"
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
)

// Safeguard is a change without which others would do harm.
type Safeguard struct {
	Change Change
	// Does completes the sentence "it ...".
	Does string
	// Needless says that the plan leaves it nothing to do.
	Needless bool
	Protects []Change
}

// Guard makes the graph refuse a selection that would pass a safeguard by.
func (g *Graph) Guard(s Safeguard) { g.safeguards = append(g.safeguards, s) }

// selected returns what the options select, or else a module that refuses them.
func (g *Graph) selected(o pipeline.Options) []pipeline.Module {
	modules := g.modules()
	some, whole := map[string]bool{}, map[string]bool{}
	changes := false
	for i, m := range modules {
		if m.Required || m.Name == g.record.name {
			whole[m.Name] = true
			continue
		}
		left := slices.DeleteFunc(slices.Clone(m.Tasks), func(t task.Task) bool { return !o.Selects(m.Name, t.ID()) })
		modules[i].Tasks, some[m.Name], whole[m.Name] = left, len(left) > 0, len(left) == len(m.Tasks)
		changes = changes || (some[m.Name] && g.isChange(m.Name))
	}
	for i, m := range modules {
		if m.Name == g.record.name && !changes && !o.Selects(m.Name, m.Tasks[0].ID()) {
			modules[i].Tasks = nil
		}
	}
	var passedBy []error
	for _, s := range g.safeguards {
		if !s.Needless && !whole[s.Change.name] && slices.ContainsFunc(s.Protects, func(c Change) bool { return some[c.name] }) {
			passedBy = append(passedBy, LeftOut(s.Change.name, s.Does))
		}
	}
	if passedBy == nil {
		return modules
	}
	return []pipeline.Module{{Name: "selection", Tasks: []task.Task{
		cluster.Decide("safeguards", "Check that no safeguard is left out", func(context.Context, *runtime.Runtime) error { return errors.Join(passedBy...) }),
	}}}
}

// LeftOut is the refusal of a selection that lacks a module or a task.
func LeftOut(name, does string) error {
	return refusal.Input("Add it to --only, or take it out of --skip.", "the selection leaves out %s, which %s", name, does)
}
