package pipelinefile_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

const (
	head = "apiVersion: kubekeel/v1\nkind: Pipeline\nspec:\n  vars: {port: 8080, db: {name: x}}\n  modules:\n"
	// A task after oneModule is on line 8.
	oneModule = head + "  - name: m\n    tasks:\n"
)

func exampleHosts(t testing.TB) *config.Cluster {
	c, err := config.Load("../../examples/hosts.yaml", config.Options{HostsOnly: true})
	expect.NoError(t, err)
	return c
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestMistakes(t *testing.T) {
	hosts := exampleHosts(t)
	t.Chdir(t.TempDir())
	write(t, "broken.tmpl", "a\nb\n{{ if }}\n")
	write(t, "missing.tmpl", "a\n{{ .Host.Facts.Arc }}\n")
	write(t, "wide.tmpl", "\xff\xfea\x00")
	task := func(text string) string { return oneModule + "    - {name: t, " + text + "}\n" }
	const at, tasks = "p.yaml:8: spec.modules[0].tasks[0]", "tasks: [{name: t, print: a}]}\n"
	for _, c := range []struct{ file, want string }{
		{"", "p.yaml:1: the file is empty"},
		{"kind: Cluster\n", "p.yaml:1: kind: found Cluster"},
		{"kind: Pipeline\napiVersion: kubekeel/v2\nnew: 1\n", `p.yaml:2: apiVersion: "kubekeel/v2" is not a format that this kk reads`},
		{task("print: a") + "---\nkind: Other\n", "p.yaml:10: a second document"},
		{head, "p.yaml:5: spec.modules: is missing"},
		{oneModule + "\t- name: t\n", "p.yaml:8: not valid YAML: this line is indented with a tab"},
		{oneModule + "    - name: t\n      print: {{ .Vars.port }}\n", "p.yaml:9: a value that starts with {{ needs quotes"},
		{oneModule + "    - echo hi\n", at + ": expected a mapping"},
		{task("print: a, print: b"), at + ".print: is already set on line 8"},
		{task("comand: ls"), at + `.comand: there is no key "comand"; did you mean command?`},
		{task("hosts: all"), at + ": has no action"},
		{task("command: ls, print: a"), at + ".print: this task already has the action command"},
		{task("command: "), at + ".command: has no value"},
		{task("command: [ls, -l]"), at + ".command: expected a single value, found a list"},
		{task("command: ls, hosts: wroker"), at + `.hosts: there is no role or host "wroker"; did you mean worker?`},
		{task("command: ls, hosts: []"), at + ".hosts: is empty"},
		{task("command: ls, timeout: soon"), at + ".timeout: expected a number of seconds"},
		{task("command: ls, timeout: 0s"), at + ".timeout: is zero"},
		{task("command: ls, retry: 3"), at + ".retry: expected a mapping"},
		{task("command: ls, retry: {attempts: 0}"), at + ".retry.attempts: 0 is out of range"},
		{task("command: ls, retry: {delay: 1s}"), at + ".retry.attempts: is missing"},
		{task("command: ls, readOnly: maybe"), at + ".readOnly: expected true or false"},
		{task("command: ls, register: a-b"), at + `.register: "a-b" cannot follow .Results`},
		{task("command: ls, env: {A-B: 1}"), at + ".env.A-B: cannot name an environment variable"},
		{task(`command: ls, env: {A: "${env:KK_TEST_UNSET}"}`), at + ".env.A: the environment variable KK_TEST_UNSET is not set"},
		{task("command: ls, loop: users"), at + ".loop: expected a list"},
		{task("command: ls, when: port == 1"), at + `.when: function "port" not defined; write a condition as`},
		{task(`print: "{{ .Vars.prot }}"`), at + ".print: .Vars.prot does not exist; did you mean port?"},
		{task(`print: "{{ range .Roles.worker }}{{ $.Vars.db.user }}{{ end }}"`), at + ".print: .Vars.db.user does not exist; give it under vars"},
		{task(`print: "{{ .Roles.web }}"`), at + ".print: .Roles.web does not exist; use one of all, "},
		{task(`print: "{{ .Results.x.Stdout }}"`), at + ".print: .Results.x does not exist; add register: x"},
		{task(`register: x, print: "{{ .Results.x.stdout }}"`), at + ".print: .Results.x.stdout does not exist; did you mean Stdout?"},
		{task(`print: "{{ .Item }}"`), at + ".print: there is no .Item here"},
		{task(`print: "{{ now }}"`), at + `.print: function "now" not defined`},
		{oneModule + "    - name: t\n      print: |\n        a\n        {{ end }}\n", "p.yaml:11: spec.modules[0].tasks[0].print: unexpected {{end}}"},
		{task("template: {src: broken.tmpl, dest: /a}"), at + ".template.src: broken.tmpl:3: missing value for if"},
		{task("template: {src: missing.tmpl, dest: /a}"), at + ".template.src: missing.tmpl:2: .Host.Facts.Arc does not exist; did you mean Arch?"},
		{task("template: {src: wide.tmpl, dest: /a}"), "wide.tmpl is not UTF-8 text"},
		{task("template: {src: ., dest: /a}"), "use copy for it"},
		{task("copy: {src: nope, dest: /a}"), "nope: no such file or directory; check the path"},
		{task("copy: {dest: /a}"), at + ".copy: needs either src or content"},
		{task("copy: {content: a}"), at + ".copy.dest: is missing"},
		{task("copy: {content: a, dets: /a}"), "did you mean dest?"},
		{task("copy: {content: a, dest: a}"), at + `.copy.dest: "a" is not a full path`},
		{task("copy: {content: a, dest: /a, mode: u+x}"), at + `.copy.mode: "u+x" is not a mode`},
		{task("copy: {content: a, dest: /a}, readOnly: true"), "cannot be readOnly"},
		{task("copy: {content: a, dest: /a}, sudo: false"), at + ".sudo: applies only to command"},
		{task("service: {name: a, state: up}"), at + `.service.state: there is no state "up"`},
		{task("copy: {content: a, dest: /a, delete: true}"), at + ".copy.delete: delete needs a folder"},
		{task("copy: {content: a, dest: /a, mode: preserve}"), `"preserve" is not a mode`},
		{task("copy: {content: a, dest: /a, validate: visudo -cf %s}"), `name it as "$FILE"`},
		{task("file: {path: /a}"), at + ".file: asks for nothing"},
		{task("file: {path: /a, state: link}"), "needs state: link and target together"},
		{task("line: {path: /a, match: x}"), at + ".line.line: is missing"},
		{task("line: {path: /a, line: a, match: '(?!x)'}"), "has no lookahead"},
		{task("package: {name: curl jq}"), "give a list for several"},
		{task("package: {name: [--force]}"), "is not the name of one package"},
		{task("package: {name: a, state: latest}"), "use present or absent"},
		{task("service: {name: a}"), at + ".service: asks for nothing"},
		{task("print: a") + "    - {name: t, print: b}\n", "p.yaml:9: spec.modules[0].tasks[1].name: another task of this module is named t"},
		{head + "  - {name: a, " + tasks + "  - {name: a, " + tasks, "p.yaml:7: spec.modules[1].name: another module is named a"},
		{head + "  - {name: a/b, " + tasks, `p.yaml:6: spec.modules[0].name: "a/b" cannot be a name`},
		{head + "  - {name: a, after: [z9], " + tasks, `p.yaml:6: spec.modules[0].after[0]: there is no module "z9"`},
		{head + "  - {name: a, after: b, " + tasks + "  - {name: b, " + tasks, "p.yaml:6: spec.modules[0].after: modules wait for each other: a after b after a"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := pipelinefile.Parse("p.yaml", []byte(c.file), hosts, pipelinefile.Options{})
			expect.Error(t, err, c.want)
			// What merely follows from a mistake is not reported.
			expect.Lacks(t, err.Error(), "\n")
		})
	}
}

func TestEveryMistakeIsReportedInLineOrder(t *testing.T) {
	file := oneModule + "    - {name: a, print: '{{ .Vars.x }}'}\n    - {name: b, hosts: db, print: a}\n    - {print: a}\n"
	_, err := pipelinefile.Parse("p.yaml", []byte(file), exampleHosts(t), pipelinefile.Options{})
	problems, _ := errors.AsType[config.Problems](err)
	expect.Equal(t, len(problems), 3)
	for i, p := range problems {
		expect.Equal(t, p.Line, 8+i)
	}
}

func TestWarnings(t *testing.T) {
	file := []byte(oneModule + `    - {name: a, command: "echo {{ .Vars.port }}"}
    - {name: b, command: "docker inspect -f '{{ .State.Host }} {{ .HostConfig }}' x"}
    - {name: c, copy: {content: "{{ .Host.Name }}", dest: /a}}
`)
	o := pipelinefile.Options{Set: []string{"prot=1"}}
	f, err := pipelinefile.Parse("p.yaml", file, exampleHosts(t), o)
	expect.NoError(t, err)
	expect.Equal(t, len(f.Warnings), 3)
	o.Strict = true
	_, err = pipelinefile.Parse("p.yaml", file, exampleHosts(t), o)
	expect.Error(t, err, "--set gives prot", "p.yaml:8: spec.modules[0].tasks[0].command: a script is not a template", "use template to fill them in")
}

func TestBadSet(t *testing.T) {
	for set, want := range map[string]string{"port": "takes name=value", "db=1": "set one key at a time", "port.a=1": "port is not a mapping"} {
		_, err := pipelinefile.Parse("p.yaml", []byte(oneModule+"    - {name: a, print: a}\n"), exampleHosts(t), pipelinefile.Options{Set: []string{set}})
		expect.Error(t, err, want)
	}
}

func inUTF16(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		b.Write([]byte{byte(unit), byte(unit >> 8)})
	}
	return b.String()
}

// FuzzParse expects a file to be refused with a line, or else to be runnable.
func FuzzParse(f *testing.F) {
	for _, name := range []string{"users.yaml", "survey.yaml", "web/pipeline.yaml"} {
		text, err := os.ReadFile("../../examples/" + name)
		expect.NoError(f, err)
		f.Add(strings.NewReplacer("src: site.service.tmpl", "content: a", "src: site", "content: a").Replace(string(text)))
	}
	f.Add(inUTF16("\ufeff" + oneModule + "    - &t {name: t, set: {a: ['{{ $.Vars.db }}']}}\n    - {<<: *t, name: u}\n"))
	hosts, path := exampleHosts(f), filepath.Join(f.TempDir(), "p.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		// These would read whatever of this machine the fuzzer names.
		if flat := strings.ReplaceAll(text, "\x00", ""); strings.Contains(flat, "${") || (strings.Contains(flat, "src:") && !strings.Contains(flat, "fetch: {src:")) {
			return
		}
		file, err := pipelinefile.Parse(path, []byte(text), hosts, pipelinefile.Options{})
		if err == nil {
			expect.NoError(t, file.Pipeline(runtime.New(hosts, runtime.Options{}), pipeline.Options{}).Check(pipeline.Options{}))
			return
		}
		problems, _ := errors.AsType[config.Problems](err)
		if len(problems) == 0 || (problems[0].Line == 0 && !strings.Contains(err.Error(), "not a text file")) {
			t.Fatalf("no line is given for: %v", err)
		}
	})
}
