package operation

import (
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
)

// Graph orders the modules that follow the plan. It is made of the values that
// [Graph.Check] and [Graph.Change] return, so a wrong edge does not compile.
type Graph struct {
	// Next, if set, is the stage that follows this one's success.
	Next Stage
	// End, if set, is called when the modules have ended, however they did.
	End func()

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
func (g *Graph) Check(m pipeline.Module, after ...Check) Check {
	m.After = Names(after...)
	g.checks = append(g.checks, m)
	return Check{m.Name}
}

// Change adds a module that follows every check. Only a selection that names it runs it.
func (g *Graph) Change(m pipeline.Module, after ...Change) Change {
	m.After, m.Required = Names(after...), false
	g.changes = append(g.changes, m)
	return Change{m.Name}
}

// InOrder adds changes that each follow the one before, and returns the last.
func (g *Graph) InOrder(after Change, modules ...pipeline.Module) Change {
	for _, m := range modules {
		after = g.Change(m, after)
	}
	return after
}

// Last adds a change that follows all the others so far.
func (g *Graph) Last(m pipeline.Module) Change {
	var all []Change
	for _, earlier := range g.changes {
		all = append(all, Change{earlier.Name})
	}
	return g.Change(m, all...)
}

// Record adds the change that says whose the hosts are. It goes with any other
// change, whatever the selection, since only what kk has recorded can be removed again.
func (g *Graph) Record(m pipeline.Module) Change {
	g.record = g.Change(m)
	return g.record
}

// modules returns the checks and then the changes, which follow them all.
func (g *Graph) modules() []pipeline.Module {
	var checks []string
	for _, m := range g.checks {
		checks = append(checks, m.Name)
	}
	changes := slices.Clone(g.changes)
	for i, m := range changes {
		if m.After == nil {
			changes[i].After = checks
		}
	}
	return slices.Concat(g.checks, changes)
}

func (g *Graph) isChange(module string) bool {
	return slices.ContainsFunc(g.changes, func(m pipeline.Module) bool { return m.Name == module })
}
