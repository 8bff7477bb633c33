package pipelinefile

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Kind is an action that a task can name.
type Kind struct {
	// Decode reads the action's value, and notes its mistakes there.
	Decode func(Call) Build
	// On, if set, names the [Selector] that chooses where the action runs. A
	// task with hosts runs it there once for each of them.
	On string
}

// Call is an action's value in a task.
type Call struct {
	Node
	// Name is the same on every run, and differs from task to task.
	Name string
	// ReadOnly is the task's promise that the action changes nothing. A Kind
	// that cannot keep it notes an error.
	ReadOnly bool

	task *taskSpec
}

// Build makes the action for one host and item. Its result is not used after a
// failure in the Scope.
type Build func(*Scope) action.Action

// taskSpec is a task as the file has it.
type taskSpec struct {
	task.RemoteTask
	module *module
	hosts  Hosts
	// on is where the action runs, if not on hosts.
	on    *Hosts
	build Build

	when, until      condition
	loop             func(*Scope) []any
	env              func(*Scope) []string
	creates          Text
	unless, rollback string
	register         string
	asUser, secret   bool

	// looks says that the task changes no host.
	looks bool
	// sets names the variables that the task assigns.
	sets []string
	// dest is set for a task that only writes that file, and script for one that only runs that, whatever came before.
	dest   Text
	script string
}

var modifiers = []string{
	"name", "desc", "hosts", "env", "when", "unless", "creates", "readOnly", "register", "loop", "until",
	"retry", "timeout", "parallel", "exclusive", "ignoreErrors", "sudo", "rollback", "secret",
}

const untilAttempts = 30

func (d *decoder) task(m *module, n config.Node) *taskSpec {
	kinds := slices.Sorted(maps.Keys(d.kinds))
	n.Allow(slices.Concat(kinds, modifiers)...)
	earlier := len(d.names.templates)
	retry := n.Get("retry")
	retry.Allow("attempts", "delay")
	t := &taskSpec{
		RemoteTask: task.RemoteTask{
			Name: stepName(n.Need("name")), Desc: n.Get("desc").Text(),
			Attempts: retry.Get("attempts").Count(), Delay: retry.Get("delay").Duration(), Timeout: n.Get("timeout").Duration(),
			Parallel: n.Get("parallel").Count(), Exclusive: n.Get("exclusive").Text(), IgnoreErrors: n.Get("ignoreErrors").Bool(),
		},
		module: m, hosts: d.hosts(n.Get("hosts")), loop: d.loop(n.Get("loop")),
		unless: script(n.Get("unless")), rollback: script(n.Get("rollback")), register: d.register(n.Get("register")),
		asUser: n.Get("sudo").Exists() && !n.Get("sudo").Bool(), secret: n.Get("secret").Bool(), looks: n.Get("readOnly").Bool(),
	}
	d.inLoop = n.Get("loop").Exists()
	defer func() { d.inLoop = false }()
	t.when, t.until = d.condition(n.Get("when")), d.condition(n.Get("until"))
	t.env, t.creates = d.env(n.Get("env")), parsed(Node{n.Get("creates"), d}, hostPath)
	if t.until != nil {
		t.Attempts = cmp.Or(t.Attempts, untilAttempts)
	} else if retry.IsMapping() {
		retry.Need("attempts")
	}
	if timeout := n.Get("timeout"); timeout.Text() != "" && strings.Trim(timeout.Text(), "0ms") == "" {
		timeout.Errorf("is zero; give the longest that an attempt may take, such as 2h")
	}
	d.action(t, n, kinds)
	needsResults := slices.ContainsFunc(d.names.templates[earlier:], (*compiled).mayReadResults)
	if needsResults || t.asUser || t.secret || slices.ContainsFunc([]string{"loop", "until", "unless", "creates"}, func(key string) bool { return n.Get(key).Exists() }) {
		t.script = ""
	}
	// Without lockstep, all meet where one host's result is for them all, and where a host is chosen.
	if isShared := t.register != "" && t.hosts.isOne(); m.noLockstep && (isShared || t.on != nil || len(t.hosts.chosen) > 0) {
		t.Parallel = cmp.Or(t.Parallel, math.MaxInt)
	}
	return t
}

func (d *decoder) action(t *taskSpec, n config.Node, kinds []string) {
	named := slices.DeleteFunc(n.Keys(), func(key string) bool { return !slices.Contains(kinds, key) })
	switch {
	case len(named) > 1:
		n.Get(named[1]).Errorf("this task already has the action %s; give each action a task of its own", named[0])
		return
	case len(named) == 0:
		// An unknown key has been reported, and is likely the action.
		if !slices.ContainsFunc(n.Keys(), func(key string) bool { return !slices.Contains(modifiers, key) }) {
			n.Errorf("has no action; add one of %s", strings.Join(kinds, ", "))
		}
		return
	}
	kind, value := d.kinds[named[0]], n.Get(named[0])
	if !value.Exists() {
		value.Errorf("has no value; check that what belongs to it is indented under it")
		return
	}
	if t.asUser && named[0] != "command" {
		n.Get("sudo").Errorf("applies only to command; %s always runs as root", named[0])
	}
	t.build = kind.Decode(Call{Node: Node{value, d}, Name: d.name + "/" + t.module.name + "/" + t.Name, ReadOnly: t.looks, task: t})
	if kind.On != "" && n.Get("hosts").Exists() {
		t.on = &Hosts{}
		d.addHosts(t.on, value, kind.On)
	} else if !n.Get("hosts").Exists() {
		d.addHosts(&t.hosts, value, cmp.Or(kind.On, allHosts))
	}
}

func script(n config.Node) string {
	text := n.Text()
	switch {
	case n.IsList() || n.IsMapping():
	case n.Exists() && strings.TrimSpace(text) == "":
		n.Errorf("is empty; give it a script")
	case strings.ContainsRune(text, 0):
		n.Errorf("holds a NUL byte, which sh cannot carry; remove it")
	case ourTemplate.MatchString(text):
		n.Warnf(`a script is not a template, so its {{ }} reach sh as they are; pass values in with env, as env: {PORT: "{{ .Vars.port }}"}`)
	}
	return text
}

func (d *decoder) register(n config.Node) string {
	if n.Exists() && !identifier.MatchString(n.Text()) {
		n.Errorf("%q cannot follow .Results; use letters, digits and _, and no digit first", n.Text())
	}
	if n.Exists() {
		d.names.results = append(d.names.results, n.Text())
	}
	return n.Text()
}

func (d *decoder) env(n config.Node) func(*Scope) []string {
	names := n.Keys()
	values := make([]Text, len(names))
	for i, name := range names {
		value := n.Get(name)
		if !identifier.MatchString(name) {
			value.Errorf("cannot name an environment variable; use letters, digits and _, and no digit first")
		}
		if text, ok := d.secret(value, value.Text()); ok {
			values[i] = func(*Scope) string { return text }
		} else {
			values[i] = Node{value, d}.Template()
		}
	}
	return func(s *Scope) []string {
		env := make([]string, len(names))
		for i, name := range names {
			env[i] = name + "=" + values[i](s)
		}
		return env
	}
}
