package pipelinefile_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// bench is two hosts, and a folder for a Pipeline file and its sources.
type bench struct {
	*fleet.Fleet
	t   *testing.T
	dir string
	// edits are pairs of old and new text for the Cluster file.
	edits, vars []string
	hosts       string
}

func newBench(t *testing.T) bench {
	t.Parallel()
	return bench{Fleet: fleet.Start(t, 2, sshd.Options{User: "ops"}), t: t, dir: t.TempDir()}
}

type outcome struct {
	err error
	// statuses is "task=status,status ...", by host and in the file's order.
	statuses string
	// log is all that --debug would show.
	log string
}

func (b bench) run(file string, o pipeline.Options, set ...string) outcome {
	b.t.Helper()
	hosts, err := os.ReadFile(b.File())
	expect.NoError(b.t, err)
	c, err := config.Parse(filepath.Join(b.dir, "hosts.yaml"), []byte(strings.NewReplacer(b.edits...).Replace(string(hosts))), config.Options{HostsOnly: true})
	expect.NoError(b.t, err)
	f, err := pipelinefile.Load(write(b.t, filepath.Join(b.dir, "p.yaml"), file), c, pipelinefile.Options{Set: set, Vars: b.vars, Hosts: b.hosts})
	expect.NoError(b.t, err)
	rt := b.Runtime()
	defer rt.Close()
	var log strings.Builder
	var events []report.Finished
	o.Report = report.NewStream(rt.Secrets(), report.Lines(&log, report.LineOptions{Debug: true}), func(e report.Event) {
		if e, ok := e.(report.Finished); ok {
			events = append(events, e)
		}
	})
	_, err = f.Pipeline(rt, o).Run(b.t.Context(), rt, o)
	place := func(e report.Finished) int { return strings.Index(file, "name: "+e.Task) }
	slices.SortFunc(events, func(a, b report.Finished) int { return cmp.Or(place(a)-place(b), cmp.Compare(a.Host, b.Host)) })
	var statuses string
	for i, e := range events {
		if i > 0 && events[i-1].Task == e.Task {
			statuses += "," + string(e.Status)
		} else {
			statuses += fmt.Sprintf(" %s=%s", e.Task, e.Status)
		}
	}
	return outcome{err, strings.TrimSpace(statuses), log.String()}
}

// succeed runs a file and expects those statuses.
func (b bench) succeed(file string, o pipeline.Options, statuses string, set ...string) outcome {
	b.t.Helper()
	out := b.run(file, o, set...)
	expect.NoError(b.t, out.err)
	expect.Equal(b.t, out.statuses, statuses)
	return out
}

var forReal, dryRun = pipeline.Options{}, pipeline.Options{DryRun: true}

func withVars(vars, tasks string) string {
	return "apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  vars: " + vars + "\n  modules:\n  - name: m\n    tasks:" + tasks
}

func TestWhatTemplatesSee(t *testing.T) {
	b := newBench(t)
	write(t, filepath.Join(b.dir, "t.tmpl"), "\ufeff"+`{{ .Host.Name }} {{ .Host.Address }} {{ .Host.Roles }} {{ .Host.Facts.Hostname }}
{{ range .Roles.master }}{{ . }} {{ .Facts.Hostname }} {{ .InternalAddress }}{{ end }} {{ join "," .Roles.all }}
{{ toJson .Vars }}{{ if hasKey .Vars "proxy" }}{{ .Vars.proxy }}{{ end }} {{ shellQuote "a b" }}`)
	file := withVars(`{v: 1.10, m: 0644, c: no, n: 1, s: "1", f: 0.5, b: true, e: , l: [a], d: {x: 1, y: 2}, t: "{{ x }}"}`, `
    - {name: render, hosts: worker, template: {src: t.tmpl, dest: "/srv/{{ .Vars.n }}"}}`)
	b.succeed(file, forReal, "render=changed", "n=2", "s=3", "b=no", "l=x, 4", "d.y=a=b")
	expect.Equal(t, b.Read("/srv/2"), `-|node2 127.0.0.1 [worker] node2
node1 node1 127.0.0.1 node1,node2
{"b":false,"c":"no","d":{"x":1,"y":"a=b"},"e":"","f":0.5,"l":["x",4],"m":"0644","n":2,"s":"3","t":"{{ x }}","v":"1.10"} 'a b'`)
}

func TestTextStaysText(t *testing.T) {
	b := newBench(t)
	const odd = `a'b" $(touch /srv/no) ; {{ .Vars.x }} \n é`
	file := withVars("{x: ''}", `
    - name: first
      hosts: node1
      sudo: false
      env: {X: "{{ .Vars.x }}", N: 007}
      register: echo
      command: |
        printf '%s {{ . }} %s\n' "$X" "$N"
        id -un
    - {name: second, hosts: node2, template: {content: "{{ .Results.echo.Stdout }}", dest: /srv/out}}
`)
	for _, saved := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), inUTF16("\ufeff" + file)} {
		b.Servers[1].Sh("rm -f /srv/out")
		b.succeed(saved, forReal, "first=changed second=changed", "x="+odd)
		expect.Equal(t, b.Read("/srv/out")+b.Read("/srv/no"), "-|"+odd+" {{ . }} 007\nops-|-")
	}
}

func TestConditions(t *testing.T) {
	b := newBench(t)
	b.Servers[0].Sh("touch /srv/there")
	out := b.succeed(withVars("{go: true}", `
    - {name: probe, command: test -e /srv/there, readOnly: true, ignoreErrors: true, register: there}
    - {name: bare, when: eq .Results.there.ExitCode 0, command: "true", register: bare}
    - {name: braces, when: "{{ .Results.bare.Changed }}", print: yes it did}
    - {name: guarded, unless: test -e "$F", env: {F: /srv/there}, copy: {content: a, dest: /srv/a}}
    - {name: made, creates: /srv/there, command: touch /srv/there}
    - {name: never, when: false, fail: no}
  - name: second
    when: .Vars.go
    tasks:
    - {name: assign, set: {go: false, list: "{{ list 1 .Host.Name }}"}}
    - {name: still, loop: "{{ .Vars.list }}", print: "item {{ .Item }}"}
  - name: third
    when: .Vars.go
    tasks: [{name: gone, fail: no}]
`), forReal, "probe=ok,ok bare=changed,skipped braces=ok,skipped guarded=ok,changed made=ok,changed never=skipped,skipped assign=ok,ok still=ok,ok gone=skipped,skipped")
	expect.Contains(t, out.log, "node1: m/braces: yes it did", "node2: second/still: item 1", "node2: second/still: item node2")
	expect.Equal(t, b.Read("/srv/a"), "-|a")
}

func TestLoopsAndRetries(t *testing.T) {
	b := newBench(t)
	out := b.succeed(withVars("{}", `
    - name: resumes
      hosts: node1
      loop: [a, skip, b, c]
      when: ne .Item "skip"
      env: {I: "{{ .Item }}"}
      command: printf "$I" >>/srv/log; [ "$I" != b ] || ! mkdir /srv/once
      retry: {attempts: 2, delay: 1ms}
    - {name: replans, hosts: node1, loop: [a, b], creates: /srv/one, command: echo x >>/srv/one}
    - {name: goes-on, hosts: node1, loop: [3, 0], env: {I: "{{ .Item }}"}, command: "echo $I; exit $I", ignoreErrors: true, register: all}
    - name: polls
      hosts: node1
      command: echo >>/srv/polls; wc -l </srv/polls; false
      readOnly: true
      register: count
      until: eq .Results.count.Stdout "3"
      retry: {delay: 1ms}
    - {name: none, hosts: node1, loop: [], fail: no}
    - {name: show, hosts: node1, print: "{{ with .Results.all }}{{ .Failed }} {{ .ExitCode }} {{ quote .Stdout }}{{ end }} {{ .Results.count.Stdout }}"}
`), forReal, "resumes=changed replans=changed goes-on=ok polls=ok none=skipped show=ok")
	expect.Equal(t, b.Read("/srv/log")+" "+b.Read("/srv/one"), "abbc|- x|-")
	expect.Contains(t, out.log, `m/show: true 3 "3\n0" 3`)
}

func TestFailures(t *testing.T) {
	b := newBench(t)
	for task, want := range map[string]string{
		`fail: "not on {{ .Host.Name }}", retry: {attempts: 9, delay: 1h}`:                "node1: m/t: not on node1",
		`command: echo no, register: r, until: "false", retry: {attempts: 2, delay: 1ms}`: `until does not hold: the output was "no"`,
		`command: sleep 600, timeout: 100ms`:                                              "timed out after 100ms",
		`loop: [{a: 1}], print: "{{ .Item.b }}"`:                                          `p.yaml:8: spec.modules[0].tasks[0].print: at <.Item.b>: map has no entry for key "b"`,
		`print: '{{ index .Vars "b" }}'`:                                                  "prints a key that is missing",
		`when: .Host.Name, print: a`:                                                      `when: expected true or false, found "node1"`,
		`loop: "{{ .Host.Name }}", print: a`:                                              "loop: expected a list",
		`copy: {content: a, dest: "{{ .Host.Name }}"}`:                                    `dest: "node1" is not a full path`,
		`template: {src: "{{ .Host.Name }}.tmpl", dest: /a}`:                              "node1.tmpl: no such file",
	} {
		expect.Error(t, b.run(withVars("{}", "\n    - {name: t, hosts: node1, "+task+"}"), forReal).err, want)
	}
	out := b.run(withVars("{}", `
    - {name: t, loop: [node1, node9], env: {I: "{{ .Item }}"}, command: '[ "$I" != node9 ] || [ "$(uname -n)" = node1 ]', rollback: echo "$I" >/srv/undone}`), forReal)
	expect.Equal(t, out.statuses, "t=changed,failed")
	expect.Equal(t, b.Read("/srv/undone"), "-|node9")
}

func TestDryRunGoesPastWhatItCannotKnow(t *testing.T) {
	b := newBench(t)
	file := withVars("{}", `
    - {name: make, hosts: node1, command: echo 42 | tee /srv/token, register: token}
    - {name: keep, hosts: node1, set: {token: "{{ .Results.token.Stdout }}"}}
    - {name: use, hosts: node1, template: {content: "{{ .Vars.token }}", dest: /srv/used}}
    - {name: follow, hosts: node1, when: .Results.token.Changed, loop: [a, b], copy: {content: "text\n", dest: "/srv/{{ .Item }}"}}
    - {name: check, hosts: node1, command: cat /srv/token, readOnly: true, retry: {attempts: 9, delay: 1h}}
    - {name: save, hosts: node1, fetch: {src: /srv/token, dest: saved}}
`)
	out := b.succeed(file, dryRun, "make=changed keep=skipped use=changed follow=changed check=skipped save=skipped")
	expect.Contains(t, out.log, "+++ /srv/a\n", "+++ /srv/b\n", "m/check: fails for now")
	expect.Equal(t, b.Servers[0].Sh("ls -A /srv"), "")

	// With no change left out, a failing check is just that.
	expect.Error(t, b.run(strings.Replace(file, "attempts: 9", "attempts: 1", 1), pipeline.Options{DryRun: true, Only: []string{"m/check"}}).err, "exit status 1")

	b.succeed(file, forReal, "make=changed keep=ok use=changed follow=changed check=ok save=changed")
	saved, err := os.ReadFile(filepath.Join(b.dir, "saved/node1/token"))
	expect.NoError(t, err)
	expect.Equal(t, string(saved)+b.Read("/srv/used"), "42\n42|-")
}

func TestCopyFolder(t *testing.T) {
	b := newBench(t)
	write(t, filepath.Join(b.dir, "site/a b/page"), "{{ as is }}\r\n")
	expect.NoError(t, os.Chmod(write(t, filepath.Join(b.dir, "site/run"), "#!/bin/sh\n"), 0o700))
	expect.NoError(t, os.Mkdir(filepath.Join(b.dir, "site/empty"), 0o700))
	expect.NoError(t, os.Symlink("run", filepath.Join(b.dir, "site/link")))
	file := withVars("{}", `
    - {name: all, hosts: node1, copy: {src: site, dest: /srv/site, owner: ops}}
    - {name: one, hosts: node1, copy: {src: site/run, dest: /srv/, mode: 0500}}
`)
	b.succeed(file, forReal, "all=changed one=changed")
	expect.Equal(t, b.Servers[0].Sh(`cd /srv; find * -printf '%p %y %m %u\n' | sort`), `run f 500 root
site d 755 root
site/a b d 755 root
site/a b/page f 644 ops
site/empty d 755 root
site/link f 755 ops
site/run f 755 ops`)
	expect.Equal(t, b.Read("/srv/site/a b/page"), "{{ as is }}\r|-")
	b.succeed(file, forReal, "all=ok one=ok")
}

func TestSecrets(t *testing.T) {
	b := newBench(t)
	write(t, filepath.Join(b.dir, "pw"), "hun\"ter2\n")
	b.Servers[0].Sh("echo earlier-secret | tee /srv/conf >/srv/key")
	out := b.succeed(withVars(`{pw: "${file:pw}"}`, `
    - {name: conf, hosts: node1, template: {content: "{{ b64enc .Vars.pw }}", dest: /srv/conf}}
    - {name: key, hosts: node1, copy: {content: key-text, dest: /srv/key}, secret: true}
    - {name: show, hosts: node1, print: "{{ .Vars.pw }} {{ quote .Vars.pw }} {{ b64enc .Vars.pw }}"}
    - {name: env, hosts: node1, env: {PW: "${file:pw}"}, command: 'ps -eo args >/srv/ps; echo "$PW" | tee /srv/pw'}
    - {name: token, hosts: node1, command: echo tok$((6*7))en, register: t, secret: true}
    - {name: later, hosts: node1, print: "got {{ .Results.t.Stdout }}"}
`), forReal, "conf=changed key=changed show=ok env=changed token=changed later=ok")
	expect.Equal(t, b.Read("/srv/conf")+b.Read("/srv/pw"), `aHVuInRlcjI=|-hun"ter2|-`)
	expect.Contains(t, out.log, "m/show: *** *** ***", "got ***")
	expect.Lacks(t, out.log+b.Read("/srv/ps"), "ter2", "aHVu", "earlier-secret", "key-text", "tok42en")
}

func TestOnlyTheHostsInUseAreDialled(t *testing.T) {
	b := newBench(t)
	file := withVars("{}", "\n    - {name: one, hosts: [node1], command: 'true'}\n    - {name: two, hosts: worker, command: 'true'}")
	b.Servers[1].Stop()
	b.succeed(file, pipeline.Options{Skip: []string{"m/two"}}, "one=changed")
	expect.Equal(t, b.run(file, forReal).statuses, "login=failed")
}

func TestExampleKind(t *testing.T) {
	f := fleet.Start(t, 1, sshd.Options{})
	f.Enter(t)
	write(t, "pipeline.yaml", oneModule+"    - {name: t, folder: '/srv/{{ .Vars.port }}'}\n")
	ExampleKind()
	expect.Equal(t, f.Servers[0].Sh("ls /srv"), "8080")
}
