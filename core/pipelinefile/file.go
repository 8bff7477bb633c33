// Package pipelinefile decodes a Pipeline file into the modules and tasks of
// package pipeline. It finds every mistake that needs no host to find, and
// gives its line. The format is in docs/pipelines.md.
package pipelinefile

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

const (
	apiVersion = "kubekeel/v1"
	kind       = "Pipeline"
)

// Options say how a file is read, and what it may name beside the built-in
// actions and the cluster's roles and hosts.
type Options struct {
	// Set holds name=value pairs that override the file's variables.
	Set []string
	// Strict makes every warning an error.
	Strict    bool
	Kinds     map[string]Kind
	Selectors map[string]Selector
}

// File is a Pipeline file without mistakes.
type File struct {
	Warnings []config.Problem

	name    string
	vars    map[string]any
	secrets []secret.Value
	roles   []string
	modules []*module
}

type module struct {
	node  config.Node
	name  string
	after []string
	batch int
	when  condition
	tasks []*taskSpec
}

// Load reads the Pipeline file at path, for the hosts and roles of c. Mistakes
// in the file are returned as [config.Problems].
func Load(path string, c *config.Cluster, o Options) (*File, error) {
	root, err := config.LoadDocument(path, kind)
	if err != nil {
		return nil, err
	}
	return decode(path, root, c, o)
}

// Parse is [Load] for data that has been read. Relative paths start at the
// folder of name.
func Parse(name string, data []byte, c *config.Cluster, o Options) (*File, error) {
	root, err := config.ParseDocument(name, data, kind)
	if err != nil {
		return nil, err
	}
	return decode(name, root, c, o)
}

// decoder is the state of reading one file.
type decoder struct {
	*File
	cluster *config.Cluster
	options Options
	kinds   map[string]Kind
	names   names
	// inLoop says that the task being read has an item.
	inLoop bool
}

func decode(path string, root config.Node, c *config.Cluster, o Options) (*File, error) {
	d := &decoder{File: &File{roles: roles(c)}, cluster: c, options: o, kinds: builtIn()}
	maps.Copy(d.kinds, o.Kinds)
	switch version := root.Get("apiVersion"); {
	case !version.Exists():
		version.Errorf("is missing; add the line apiVersion: %s", apiVersion)
	case version.Text() != apiVersion:
		version.Errorf("%q is not a format that this kk reads; use %s, or a newer kk if the file was written for one", version.Text(), apiVersion)
		_, err := root.Result(false)
		return nil, err
	}
	root.Allow("apiVersion", "kind", "metadata", "spec")
	root.Get("metadata").Allow("name")
	d.name = cmp.Or(root.Get("metadata").Get("name").Text(), filepath.Base(path))

	spec := root.Need("spec")
	spec.Allow("vars", "modules")
	undeclared, err := d.variables(spec.Get("vars"))
	if err != nil {
		return nil, err
	}
	if spec.Exists() {
		for _, n := range d.list(spec.Need("modules")) {
			d.module(n)
		}
	}
	d.checkOrder()
	d.checkReferences()
	for _, name := range undeclared {
		if !d.names.mentions(name) {
			spec.Get("vars").Warnf("--set gives %s, which the file does not use; check its spelling", name)
		}
	}
	if d.Warnings, err = root.Result(o.Strict); err != nil {
		return nil, err
	}
	return d.File, nil
}

// list returns the mappings of a list that may not be empty.
func (*decoder) list(n config.Node) []config.Node {
	items := n.Items()
	if n.IsList() && len(items) == 0 {
		n.Errorf("is empty; add an item")
	}
	return slices.DeleteFunc(items, func(item config.Node) bool {
		if !item.IsMapping() {
			item.Errorf("expected a mapping, such as - name: example")
		}
		return !item.IsMapping()
	})
}

func (d *decoder) module(n config.Node) {
	n.Allow("name", "after", "batch", "when", "tasks")
	m := &module{node: n, name: stepName(n.Need("name")), batch: n.Get("batch").Count(), when: d.condition(n.Get("when"))}
	if m.name != "" && slices.ContainsFunc(d.modules, func(other *module) bool { return other.name == m.name }) {
		n.Get("name").Errorf("another module is named %s; give each its own name", m.name)
	}
	if !n.Get("after").Exists() && len(d.modules) > 0 {
		m.after = []string{d.modules[len(d.modules)-1].name}
	}
	for _, item := range d.list(n.Need("tasks")) {
		t := d.task(m, item)
		if t.Name != "" && slices.ContainsFunc(m.tasks, func(other *taskSpec) bool { return other.Name == t.Name }) {
			item.Get("name").Errorf("another task of this module is named %s; give each its own name", t.Name)
		}
		m.tasks = append(m.tasks, t)
	}
	d.modules = append(d.modules, m)
}

func stepName(n config.Node) string {
	name := n.Text()
	if n.Exists() && (strings.TrimSpace(name) == "" || strings.ContainsAny(name, "/\n")) {
		n.Errorf("%q cannot be a name; use one line without a slash", name)
	}
	return name
}

// checkOrder adds each after in turn, to find the line that closes a cycle.
func (d *decoder) checkOrder() {
	var order pipeline.Pipeline
	var known []string
	for _, m := range d.modules {
		order.Modules = append(order.Modules, pipeline.Module{Name: m.name, After: m.after})
		known = append(known, m.name)
	}
	sound := order.Check(pipeline.Options{}) == nil
	for i, m := range d.modules {
		for _, n := range m.node.Get("after").Items() {
			if !slices.Contains(known, n.Text()) {
				n.Unknown("module", n.Text(), known)
				continue
			}
			m.after = append(m.after, n.Text())
			order.Modules[i].After = m.after
			if !sound {
				continue
			}
			if err := order.Check(pipeline.Options{}); err != nil {
				n.Errorf("%v; without an after, a module comes after the one above", err)
				sound = false
			}
		}
	}
}
