package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestAFailureWithNoSummaryIsAnObject(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	broken := w.write("broken.yaml", "kind: [")
	for cause, args := range map[string][]string{
		"unknown flag":   {"status", "--nonsense", "--json"},
		"has no command": {"create", "clutser", "--json"},
		"broken.yaml":    {"--json", "create", "cluster", "-f", broken},
		"absent.tar":     {"artifact", "inspect", "absent.tar", "--json"},
		"nothing/there":  {"run", "-f", w.hosts, w.pipeline("p", `{name: a, command: "true"}`), "--only", "nothing/there", "--json"},
	} {
		p := w.command(args...)
		expect.NoError(t, p.Start())
		p.exits(2)
		var got struct {
			Event, Error string
			Exit         int
		}
		expect.NoError(t, json.Unmarshal([]byte(p.stdout.String()), &got))
		expect.Equal(t, got.Event, "error")
		expect.Equal(t, got.Exit, 2)
		expect.Contains(t, got.Error, cause)
	}
	expect.Lacks(t, w.start("exec", "--json", "--", "false").exits(1), `"event":"error"`)
	expect.Lacks(t, w.start("exec", "--nonsense", "--", "echo", "--json").exits(2), `"event"`)
}

func TestQuiet(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	file := w.pipeline("p", `{name: looks, command: "true", readOnly: true}`, `{name: writes, command: "echo long diff"}`)
	said := w.start("run", file, "--dry-run", "-q").exits(0)
	expect.Contains(t, said, "m/writes: would change", "1 changed")
	expect.Equal(t, strings.Count(said, "\n"), 2)
	expect.Lacks(t, w.start("run", file, "-q", "--json").exits(0), "looks")
	expect.Contains(t, w.start("run", w.pipeline("f", `{name: fails, command: "false"}`), "-q").exits(1), "ERROR")
	for _, form := range []string{"--json=false", "--json"} {
		expect.Contains(t, w.start("exec", "-q", form, "--read-only", "--", "expr 40 + 2").exits(0), "42")
	}
}
