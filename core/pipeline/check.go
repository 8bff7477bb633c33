package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/task"
)

// Check reports, without touching a host, why Run would refuse to start: a name
// used twice, an unknown or circular After, or a name in Only or Skip that
// matches nothing.
func (p Pipeline) Check(o Options) error {
	var modules, names []string
	for _, m := range p.Modules {
		if m.Batch < 0 {
			return fmt.Errorf("module %s: the batch size %d is negative", m.Name, m.Batch)
		}
		modules = append(modules, m.Name)
		names = append(names, m.Name)
		for _, t := range m.Tasks {
			names = append(names, m.Name+"/"+t.ID())
		}
	}
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return fmt.Errorf("the name %s is used twice", names[i])
		}
	}
	for _, name := range slices.Concat(o.Only, o.Skip) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no module or task %q; the modules are %s", name, strings.Join(modules, ", "))
		}
	}
	if o.Parallel < 0 {
		return errors.New("the number of hosts to work on at once cannot be negative")
	}
	return p.checkOrder()
}

func (p Pipeline) checkOrder() error {
	after := map[string][]string{}
	for _, m := range p.Modules {
		after[m.Name] = m.After
	}
	checked := map[string]bool{}
	var visit func(path []string, name string) error
	visit = func(path []string, name string) error {
		if i := slices.Index(path, name); i >= 0 {
			return fmt.Errorf("modules wait for each other: %s after %s", strings.Join(path[i:], " after "), name)
		}
		if checked[name] {
			return nil
		}
		checked[name] = true
		for _, earlier := range after[name] {
			if _, ok := after[earlier]; !ok {
				return fmt.Errorf("module %s comes after %q, which does not exist", name, earlier)
			}
			if err := visit(append(path, name), earlier); err != nil {
				return err
			}
		}
		return nil
	}
	for _, m := range p.Modules {
		if err := visit(nil, m.Name); err != nil {
			return err
		}
	}
	return nil
}

// choose returns the tasks of m that Only and Skip leave.
func (o Options) choose(m Module) []task.Task {
	if m.Required {
		return m.Tasks
	}
	return slices.DeleteFunc(slices.Clone(m.Tasks), func(t task.Task) bool { return !o.Selects(m.Name, t.ID()) })
}

// Selects reports whether Only and Skip leave a task in.
func (o Options) Selects(module, task string) bool {
	in := func(names []string) bool {
		return slices.Contains(names, module) || slices.Contains(names, module+"/"+task)
	}
	return !in(o.Skip) && (len(o.Only) == 0 || in(o.Only))
}
