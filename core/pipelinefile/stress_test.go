package pipelinefile_test

import (
	"encoding/base64"
	"path/filepath"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestWhatIsMadeOfASecretIsOne(t *testing.T) {
	b := newBench(t)
	write(t, filepath.Join(b.dir, "pw"), "hunter-two")
	out := b.succeed(withVars(`{pw: "${file:pw}", port: 8080, user: alice}`, `
    - {name: header, hosts: node1, template: {content: '{{ printf "user:%s" .Vars.pw | b64enc }}', dest: /srv/header}}
    - {name: short, hosts: node1, template: {content: '{{ $p := .Vars.pw }}{{ with $p }}{{ substr 0 3 . | upper }}{{ end }}', dest: /srv/short}}
    - {name: keep, hosts: node1, set: {derived: '{{ .Vars.pw | upper | splitList "-" }}'}}
    - {name: loop, hosts: node1, loop: "{{ .Vars.derived | initial }}", env: {X: "{{ .Item | title | repeat 2 }}"}, command: echo "$X"}
    - {name: show, hosts: node1, print: '{{ trunc 3 .Vars.pw | swapcase }} {{ toJson .Vars | b32enc | lower }}'}
    - {name: open, hosts: node1, template: {content: '{{ index .Vars "port" }} {{ get .Vars "user" | upper }}', dest: /srv/open}}
`), forReal, "header=changed short=changed keep=ok loop=changed show=ok open=changed")
	header := base64.StdEncoding.EncodeToString([]byte("user:hunter-two"))
	expect.Equal(t, b.Read("/srv/header")+b.Read("/srv/short"), header+"|-HUN|-")
	expect.Lacks(t, out.log, header, "HUN", "hunter")
	expect.Contains(t, out.log, "m/show: *** ***\n", "+8080 ALICE")
}

func TestAnOldSecretShowsInNoDiff(t *testing.T) {
	b := newBench(t)
	rotate := func(password, template string) string {
		write(t, filepath.Join(b.dir, "pw"), password)
		write(t, filepath.Join(b.dir, "held/file"), "password="+password+"\n")
		out := b.run(withVars(`{pw: "${file:pw}"}`, `
    - {name: template, hosts: node1, template: {content: "`+template+`", dest: /srv/template}}
    - {name: copy, hosts: node1, copy: {src: held/file, dest: /srv/copy}}
    - {name: folder, hosts: node1, copy: {src: held, dest: /srv/folder}}
    - {name: line, hosts: node1, line: {path: /srv/line, match: ^pw, line: "pw {{ .Vars.pw }}", create: true}}`), forReal)
		expect.NoError(t, out.err)
		return out.log
	}
	rotate("first-password", "{{ .Vars.pw }}")
	expect.Lacks(t, rotate("second-password", "nothing"), "first-password", "second-password")
	// The file holds none now.
	expect.Contains(t, rotate("second-password", "other"), "-nothing")
}

func TestLimits(t *testing.T) {
	b := newBench(t)
	for template, want := range map[string]string{
		`{{ range 99999999999 }}{{ end }}`: "more than 2000000 turns",
		`{{ define "a" }}{{ if . }}{{ template "a" rest . }}{{ template "a" rest . }}{{ end }}{{ end }}{{ template "a" until 40 }}`: "",
		`{{ until 9999999999 }}`:                                       "more than 1000000 items",
		`{{ seq 5 9999999999 }}`:                                       "more than 1000000 items",
		`{{ repeat 9999999999 "a" }}`:                                  "more than 64 MiB",
		`{{ $x := "a" }}{{ range 40 }}{{ $x = cat $x $x }}{{ end }}`:   "more than 64 MiB",
		`{{ $x := repeat 9999999 "a" }}{{ range 9 }}{{ $x }}{{ end }}`: "more than 64 MiB",
	} {
		if want == "" {
			b.fails("timeout: 50ms, print: '"+template+"'", "timed out after 50ms")
		} else {
			b.fails("print: '"+template+"'", "p.yaml:8: spec.modules[0].tasks[0].print", want)
		}
	}
	b.fails(`loop: "{{ until 100001 }}", print: a`, "a loop may have 100000")

	out := b.run(withVars("{}", `
    - {name: much, hosts: node1, loop: "{{ until 5 }}", command: head -c 5000000 /dev/zero, register: all}
    - {name: use, hosts: node1, print: "{{ len .Results.all.Stdout }}"}`), forReal)
	expect.Error(t, out.err, "m/use", "printed more than is kept")
}
