package pipelinefile

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// reference is a path into what a template sees, such as .Vars.port.
type reference struct {
	path   []string
	offset parse.Pos
}

// scan collects the references under n. Inside range and with, the dot is
// something else, and only those that start at $ are known.
func (c *compiled) scan(n parse.Node, atRoot bool) {
	branch := func(b *parse.BranchNode, keepsDot bool) {
		c.scan(b.Pipe, atRoot)
		c.scan(b.List, atRoot && keepsDot)
		if b.ElseList != nil {
			c.scan(b.ElseList, atRoot)
		}
	}
	switch n := n.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			c.scan(child, atRoot)
		}
	case *parse.ActionNode:
		c.scan(n.Pipe, atRoot)
	case *parse.PipeNode:
		for _, cmd := range n.Cmds {
			for _, arg := range cmd.Args {
				c.scan(arg, atRoot)
				// The file expects that such a key may be missing.
				if key, ok := arg.(*parse.StringNode); ok && cmd.Args[0].String() == "hasKey" {
					c.optional = append(c.optional, key.Text)
				}
			}
		}
	case *parse.ChainNode:
		c.scan(n.Node, atRoot)
	case *parse.IfNode:
		branch(&n.BranchNode, true)
	case *parse.RangeNode:
		branch(&n.BranchNode, false)
	case *parse.WithNode:
		branch(&n.BranchNode, false)
	case *parse.FieldNode:
		if atRoot {
			c.references = append(c.references, reference{n.Ident, n.Pos})
		}
	case *parse.VariableNode:
		if n.Ident[0] == "$" && len(n.Ident) > 1 {
			c.references = append(c.references, reference{n.Ident[1:], n.Pos})
		}
	}
}

// names is what a file defines and what its templates use.
type names struct {
	results, sets []string
	templates     []*compiled
	optional      map[string]bool
}

func (d *decoder) note(c *compiled) {
	d.names.templates = append(d.names.templates, c)
	if d.names.optional == nil {
		d.names.optional = map[string]bool{}
	}
	for _, name := range c.optional {
		d.names.optional[name] = true
	}
	for _, ref := range c.references {
		if ref.path[0] == "Item" && !d.inLoop {
			n, lead := c.at(c.line(ref))
			n.Errorf("%sthere is no .Item here; it needs a task with a loop", lead)
		}
	}
}

// mayReadResults errs on the side of yes: a template can reach them by a variable too.
func (c *compiled) mayReadResults() bool { return strings.Contains(c.text, "Results") }

func (c *compiled) line(ref reference) int { return 1 + strings.Count(c.text[:ref.offset], "\n") }

func (n names) mentions(variable string) bool {
	return slices.ContainsFunc(n.templates, func(c *compiled) bool { return strings.Contains(c.text, variable) })
}

// checkReferences finds the keys that would be missing on every host.
func (d *decoder) checkReferences() {
	for _, c := range d.names.templates {
		for _, ref := range c.references {
			if i, known := d.firstUnknown(ref.path); i >= 0 && !d.names.optional[ref.path[i]] {
				n, lead := c.at(c.line(ref))
				n.Errorf("%s.%s does not exist; %s", lead, strings.Join(ref.path[:i+1], "."), remedy(ref.path[:i+1], known))
			}
		}
	}
}

func remedy(path, known []string) string {
	last := len(path) - 1
	switch near := config.Nearest(path[last], known); {
	case near != "":
		return "did you mean " + near + "?"
	case last > 0 && path[0] == "Vars":
		return "give it under vars, with --set, in a --vars file, or among the hosts' variables"
	case last > 0 && path[last-1] == "Results":
		return "add register: " + path[last] + " to a task"
	}
	return "use one of " + strings.Join(known, ", ")
}

// firstUnknown returns the index in path of a key that cannot exist, or -1, and
// the keys that could stand there.
func (d *decoder) firstUnknown(path []string) (int, []string) {
	if len(path) > 1 && path[0] == "Vars" {
		return d.unknownVariable(path)
	}
	t := reflect.TypeFor[*data]()
	for i, key := range path {
		var known []string
		switch {
		case i == 1 && path[0] == "Roles":
			known, t = append([]string{allHosts}, d.roles...), t.Elem()
		case i > 0 && path[i-1] == "Results":
			known, t = d.names.results, t.Elem()
		case t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer:
			all := members(t)
			known, t = slices.Sorted(maps.Keys(all)), all[key]
		default:
			return -1, nil
		}
		if !slices.Contains(known, key) {
			return i, known
		}
	}
	return -1, nil
}

func (d *decoder) unknownVariable(path []string) (int, []string) {
	vars, more := d.shape, d.names.sets
	for i := 1; i < len(path) && vars != nil && !slices.Contains(more, path[i]); i++ {
		value, ok := vars[path[i]]
		if !ok {
			return i, append(slices.Sorted(maps.Keys(vars)), more...)
		}
		vars, _ = value.(map[string]any)
		more = nil
	}
	return -1, nil
}

// members returns the type of each field and getter that a template can name.
func members(t reflect.Type) map[string]reflect.Type {
	all := map[string]reflect.Type{}
	for m := range t.Methods() {
		if m.Type.NumIn() == 1 && m.Name != "String" {
			all[m.Name] = m.Type.Out(0)
		}
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for f := range t.Fields() {
		if f.IsExported() {
			all[f.Name] = f.Type
		}
	}
	return all
}
