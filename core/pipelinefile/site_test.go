package pipelinefile_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/test/expect"
)

func TestTheOrderOfVariables(t *testing.T) {
	b := newBench(t)
	// Each layer sets its own letter and all the later ones.
	layer := func(name string, from byte) string {
		var pairs []string
		for letter := from; letter <= 'i'; letter++ {
			pairs = append(pairs, fmt.Sprintf("%c: %s", letter, name))
		}
		return "{v: {" + strings.Join(pairs, ", ") + "}}"
	}
	write(t, filepath.Join(b.dir, "common/show.tmpl"), "{{ range .Vars.v }}{{ . }} {{ end }}{{ .Vars.mode }}")
	write(t, filepath.Join(b.dir, "common/base.yaml"), withVars(layer("included", 'a'), "\n    - {name: show, template: {src: show.tmpl, dest: /srv/out}}"))
	b.edits = []string{
		"name: node2,", "name: node2, vars: " + layer("host", 'e') + ",",
		"  roleGroups:", "  roleVars: {all: " + strings.Replace(layer("all", 'c'), "{", "{mode: 0644, ", 1) + ", worker: " + layer("role", 'd') + "}\n  roleGroups:",
	}
	b.vars = []string{write(t, filepath.Join(b.dir, "1.yaml"), layer("first", 'g')), write(t, filepath.Join(b.dir, "2.yaml"), inUTF16("\ufeff"+layer("second", 'h')))}
	file := "apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  vars: " + layer("file", 'b') + "\n  modules:\n  - {include: common/base.yaml, vars: " + layer("include", 'f') + "}"
	b.succeed(file, forReal, "show=changed,changed", "v.i=set")
	expect.Equal(t, b.Read("/srv/out"), "included file all all all include first second set 0644|included file all role host include first second set 0644")
}

func TestAFileIncludedTwice(t *testing.T) {
	b := newBench(t)
	write(t, filepath.Join(b.dir, "part.yaml"), withVars("{n: 0}", `
    - {name: one, hosts: node1, env: {N: "{{ .Vars.n }}"}, command: printf "$N" >>/srv/log}
  - {name: next, after: m, tasks: [{name: two, hosts: node1, command: printf . >>/srv/log}]}`))
	out := b.run(head+`  - {include: part.yaml, name: a, vars: {n: 1}}
  - {include: part.yaml, name: never, when: false}
  - {include: part.yaml, name: b}`, forReal)
	expect.NoError(t, out.err)
	expect.Equal(t, b.Read("/srv/log"), "1.0.|-")
	expect.Contains(t, out.log, "node1: a.m/one: changed", "node1: b.next/two: changed")
}

func TestHostsLimitsTheRun(t *testing.T) {
	b := newBench(t)
	b.Servers[0].Stop()
	b.hosts = "worker"
	b.succeed(withVars("{}", "\n    - {name: all, command: 'true'}\n    - {name: first, hosts: node1, command: 'true'}"), forReal, "all=changed")
}

func TestMistakesAcrossFiles(t *testing.T) {
	hosts := exampleHosts(t)
	t.Chdir(t.TempDir())
	write(t, "part.yaml", oneModule+"    - {name: t, print: a}\n")
	write(t, "bad.yaml", oneModule+"    - {name: t, pront: a}\n")
	write(t, "torn.yaml", "a: [")
	write(t, "loop.yaml", head+"  - include: p.yaml\n")
	write(t, "list.yaml", "- a")
	for i := range 9 {
		write(t, fmt.Sprint("wide", i), head+strings.Repeat(fmt.Sprintf("  - include: wide%d\n", i+1), 10))
	}
	for _, c := range []struct {
		modules string
		o       pipelinefile.Options
		want    string
	}{
		{modules: "include: nope.yaml", want: "p.yaml:6: spec.modules[0].include: cannot read"},
		{modules: "include: bad.yaml", want: `bad.yaml:8: spec.modules[0].tasks[0].pront: there is no key "pront"`},
		{modules: "include: torn.yaml", want: "torn.yaml:1: not valid YAML"},
		{modules: "include: loop.yaml", want: "files include each other: p.yaml includes "},
		{modules: "include: part.yaml\n  - include: part.yaml", want: "or give the include a name"},
		{modules: "include: wide0", want: "may have 1000 includes"},
		{"include: part.yaml", pipelinefile.Options{Vars: []string{"list.yaml"}}, "list.yaml:1: expected a mapping"},
		{"include: part.yaml", pipelinefile.Options{Vars: []string{"nope.yaml"}}, "nope.yaml"},
		{"include: part.yaml", pipelinefile.Options{Hosts: "wroker"}, `--hosts: there is no role or host "wroker"`},
	} {
		_, err := pipelinefile.Load(write(t, "p.yaml", head+"  - "+c.modules+"\n"), hosts, c.o)
		expect.Error(t, err, c.want)
	}
}
