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
	// Pending reports, once the checks have run, whether it has work left. Nil means always.
	Pending  func(*runtime.Runtime) bool
	Protects []Change
}

// Guard makes the operation refuse a selection that would pass a safeguard by.
func (op *Operation) Guard(s Safeguard) { op.safeguards = append(op.safeguards, s) }

// Validate reports, without touching a host, a selection that names what the operation lacks.
func (op *Operation) Validate(o pipeline.Options) error {
	return pipeline.Pipeline{Modules: op.Modules()}.Check(o)
}

// selected returns the pipeline of what the options select.
func (op *Operation) selected(o pipeline.Options) pipeline.Pipeline {
	modules := op.Modules()
	some, whole := map[string]bool{}, map[string]bool{}
	changes := false
	for i, m := range modules {
		if m.Required || m.Name == op.record.name {
			whole[m.Name] = true
			continue
		}
		left := slices.DeleteFunc(slices.Clone(m.Tasks), func(t task.Task) bool { return !o.Selects(m.Name, t.ID()) })
		modules[i].Tasks, some[m.Name], whole[m.Name] = left, len(left) > 0, len(left) == len(m.Tasks)
		changes = changes || (some[m.Name] && !op.isCheck(m.Name))
	}
	for i, m := range modules {
		if m.Name == op.record.name && !changes && !o.Selects(m.Name, m.Tasks[0].ID()) {
			modules[i].Tasks = nil
		}
	}
	passedBy := slices.DeleteFunc(slices.Clone(op.safeguards), func(s Safeguard) bool {
		return whole[s.Change.name] || !slices.ContainsFunc(s.Protects, func(c Change) bool { return some[c.name] })
	})
	if len(passedBy) > 0 {
		modules = op.refuseFirst(modules, passedBy)
	}
	return pipeline.Pipeline{Name: op.Name, Modules: modules, Hosts: op.Hosts, SkipUnreachable: op.SkipUnreachable, ReadOnly: op.ReadOnly}
}

// refuseFirst puts one more check between the others and the changes.
func (op *Operation) refuseFirst(modules []pipeline.Module, passedBy []Safeguard) []pipeline.Module {
	gate := pipeline.Module{Name: "selection", Tasks: []task.Task{
		cluster.Decide("safeguards", "Check that no safeguard is left out", func(_ context.Context, rt *runtime.Runtime) error {
			var errs []error
			for _, s := range passedBy {
				if s.Pending == nil || s.Pending(rt) {
					errs = append(errs, LeftOut(s.Change.name, s.Does))
				}
			}
			return errors.Join(errs...)
		}),
	}}
	for i, m := range modules {
		if op.isCheck(m.Name) {
			gate.After = append(gate.After, m.Name)
		} else {
			modules[i].After = append(slices.Clone(m.After), gate.Name)
		}
	}
	return append(modules, gate)
}

// LeftOut is the refusal of a selection that lacks a module or a task.
func LeftOut(name, does string) error {
	return refusal.Input("Add it to --only, or take it out of --skip.", "the selection leaves out %s, which %s", name, does)
}
