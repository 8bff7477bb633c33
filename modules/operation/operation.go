// Package operation orders the modules of one of the installer's commands, and runs
// them: first all that looks, then all that changes.
package operation

import (
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
)

// Stage builds an operation. Each starts from what the hosts say, as a new command would.
type Stage func(*cluster.State) (*Operation, error)

// Operation is a graph of modules. Its order is made of the values that
// [Operation.Check] and [Operation.Change] return, so a wrong edge does not compile.
type Operation struct {
	Name string
	// Hosts, SkipUnreachable and ReadOnly are those of a [pipeline.Pipeline].
	Hosts                     task.Selector
	SkipUnreachable, ReadOnly bool
	// Next, if set, returns the stage that follows this one's success, or nil.
	Next func() Stage

	checks, changes []pipeline.Module
	safeguards      []Safeguard
	// record is the change that goes with any other.
	record Change
}

// Check stands for a module that only looks.
type Check struct{ name string }

func (c Check) String() string { return c.name }

// Change stands for a module that may change something.
type Change struct{ name string }

func (c Change) String() string { return c.name }

// Names returns the modules' names.
func Names[M fmt.Stringer](modules ...M) []string {
	var names []string
	for _, m := range modules {
		names = append(names, m.String())
	}
	return names
}

// Check adds a module that only looks, and may refuse. If it is Required, every selection runs it.
func (op *Operation) Check(m pipeline.Module, after ...Check) Check {
	m.After = Names(after...)
	op.checks = append(op.checks, m)
	return Check{m.Name}
}

// Change adds a module that follows every check. Only a selection that names it runs it.
func (op *Operation) Change(m pipeline.Module, after ...Change) Change {
	m.After, m.Required = Names(after...), false
	op.changes = append(op.changes, m)
	return Change{m.Name}
}

// InOrder adds changes that each follow the one before, and returns the last.
func (op *Operation) InOrder(after Change, modules ...pipeline.Module) Change {
	for _, m := range modules {
		after = op.Change(m, after)
	}
	return after
}

// Last adds a change that follows all the others so far.
func (op *Operation) Last(m pipeline.Module) Change {
	var all []Change
	for _, earlier := range op.changes {
		all = append(all, Change{earlier.Name})
	}
	return op.Change(m, all...)
}

// Record adds the change that says whose the hosts are. It goes with any other
// change, whatever the selection, since only what kk has recorded can be removed again.
func (op *Operation) Record(m pipeline.Module) Change {
	op.record = op.Change(m)
	return op.record
}

// Modules returns the checks and then the changes, with their order.
func (op *Operation) Modules() []pipeline.Module {
	var checks []string
	for _, m := range op.checks {
		checks = append(checks, m.Name)
	}
	modules := slices.Concat(op.checks, op.changes)
	for i := range modules {
		if isChange := i >= len(op.checks); isChange && modules[i].After == nil {
			modules[i].After = checks
		}
		// To go on without a host that does not answer is one thing, and to go on after breaking one another.
		modules[i].Critical = !op.ReadOnly
	}
	return modules
}

func (op *Operation) isCheck(module string) bool {
	return slices.ContainsFunc(op.checks, func(m pipeline.Module) bool { return m.Name == module })
}
