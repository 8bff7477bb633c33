// Package pipelinefile decodes a Pipeline file into the modules and tasks of
// package pipeline. It finds every mistake that needs no host to find, and
// gives its line. The format is in docs/pipelines.md.
package pipelinefile

import (
	"cmp"
	"errors"
	"fmt"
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
	// Vars names files of variables, which override the Pipeline's and the hosts'. The later wins, and Set over all.
	Vars []string
	// Hosts, as [ParseHosts] takes it, limits every task to those hosts. Empty means no limit.
	Hosts string
	// Strict makes every warning an error.
	Strict    bool
	Kinds     map[string]Kind
	Selectors map[string]Selector
}

// File is a Pipeline file without mistakes.
type File struct {
	Warnings []config.Problem

	name    string
	secrets []secret.Value
	roles   []string
	modules []*module
	// site holds the Cluster file's variables by host, and given those of the command line.
	site  map[string]variables
	given variables
	// limit is nil where every host counts.
	limit *Hosts
}

type module struct {
	node       config.Node
	source     *source
	name       string
	after      []string
	batch      int
	noLockstep bool
	when       condition
	tasks      []*taskSpec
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
	// documents are the files that have been read, for their problems.
	documents []config.Node
	// unread holds the problems of those that could not be read.
	unread   config.Problems
	includes int
	// shape has every variable that some host may have.
	shape variables
	// inLoop says that the task being read has an item.
	inLoop bool
}

func decode(path string, root config.Node, c *config.Cluster, o Options) (*File, error) {
	d := &decoder{File: &File{roles: roles(c)}, cluster: c, options: o, kinds: builtIn()}
	maps.Copy(d.kinds, o.Kinds)
	d.name = cmp.Or(root.Get("metadata").Get("name").Text(), filepath.Base(path))
	if err := d.limitHosts(); err != nil {
		return nil, err
	}
	if err := d.givenVariables(); err != nil {
		return nil, err
	}
	d.file(root, &source{path: path})
	if err := d.applySet(root.Get("spec").Get("vars")); err != nil {
		return nil, err
	}
	// What a file that could not be read would have defined is no mistake of the others'.
	if d.unread == nil {
		d.checkOrder()
		d.checkReferences()
	}
	if err := d.result(); err != nil {
		return nil, err
	}
	return d.File, nil
}

// file reads a Pipeline file: the first, or one that is included.
func (d *decoder) file(root config.Node, s *source) {
	d.documents = append(d.documents, root)
	switch version := root.Get("apiVersion"); {
	case !version.Exists():
		version.Errorf("is missing; add the line apiVersion: %s", apiVersion)
	case version.Text() != apiVersion:
		version.Errorf("%q is not a format that this kk reads; use %s, or a newer kk if the file was written for one", version.Text(), apiVersion)
		return
	}
	root.Allow("apiVersion", "kind", "metadata", "spec")
	root.Get("metadata").Allow("name")
	spec := root.Need("spec")
	spec.Allow("vars", "modules")
	s.defaults = merged(d.variables(spec.Get("vars")), s.defaults)
	d.shape = merged(s.defaults, d.shape, s.arguments)
	if !spec.Exists() {
		return
	}
	for _, n := range d.list(spec.Need("modules")) {
		if n.Get("include").Exists() {
			d.include(n, s)
		} else {
			d.module(n, s)
		}
	}
}

// result gathers the problems of all the files, each once.
func (d *decoder) result() error {
	var all []config.Problem
	add := func(to *[]config.Problem, more []config.Problem) {
		*to = append(*to, slices.DeleteFunc(slices.Clone(more), func(p config.Problem) bool { return slices.Contains(*to, p) })...)
	}
	for _, root := range d.documents {
		warnings, err := root.Result(d.options.Strict)
		problems, _ := errors.AsType[config.Problems](err)
		add(&all, problems)
		add(&d.Warnings, warnings)
	}
	if add(&all, d.unread); len(all) > 0 {
		return config.Problems(all)
	}
	return nil
}

func (d *decoder) limitHosts() error {
	if d.options.Hosts == "" {
		return nil
	}
	hosts, err := ParseHosts(d.options.Hosts, d.cluster, nil)
	if err == nil && len(hosts.named) == 0 {
		err = errors.New("no host has that role")
	}
	if err != nil {
		return fmt.Errorf("--hosts: %w", err)
	}
	d.limit = &hosts
	return nil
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

func (d *decoder) module(n config.Node, s *source) {
	n.Allow("name", "after", "batch", "when", "lockstep", "tasks")
	m := &module{
		node: n, source: s, name: s.prefix + stepName(n.Need("name")), batch: n.Get("batch").Count(), when: s.when.and(d.condition(n.Get("when"))),
		noLockstep: n.Get("lockstep").Exists() && !n.Get("lockstep").Bool(),
	}
	if m.name != "" && slices.ContainsFunc(d.modules, func(other *module) bool { return other.name == m.name }) {
		n.Get("name").Errorf("another module is named %s; give each its own name%s", m.name, s.namingHint())
	}
	if !n.Get("after").Exists() && len(d.modules) > 0 {
		m.after = []string{d.modules[len(d.modules)-1].name}
	}
	taken := map[string]bool{}
	for _, item := range d.list(n.Need("tasks")) {
		t := d.task(m, item)
		if t.Name != "" && taken[t.Name] {
			item.Get("name").Errorf("another task of this module is named %s; give each its own name", t.Name)
		}
		m.tasks, taken[t.Name] = append(m.tasks, t), true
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
			// An included file means its own modules first.
			name := m.source.prefix + n.Text()
			if !slices.Contains(known, name) {
				name = n.Text()
			}
			if !slices.Contains(known, name) {
				n.Unknown("module", n.Text(), known)
				continue
			}
			m.after = append(m.after, name)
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
