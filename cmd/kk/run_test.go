package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestRunExamples(t *testing.T) {
	w := newWorkstation(t, 2, sshd.Options{User: "ops"})
	users := example(t, "users.yaml")
	expect.Contains(t, w.start("run", users, "--dry-run", "--exit-code").exits(exitWouldChange),
		"node2: users/keys: would change", "+++ /home/audit/.ssh/authorized_keys\n", "nothing was changed")
	expect.Equal(t, w.Servers[0].Sh("ls /home"), "ops")
	expect.Contains(t, w.start("run", users).exits(0), "0 ok, 4 changed")
	expect.Equal(t, w.Servers[1].Sh("stat -c '%a %U' /home/*/.ssh/*"), "600 audit\n600 deploy")
	expect.Contains(t, w.start("run", users, "--dry-run", "--exit-code").exits(0), "4 ok, 0 changed")

	survey, saveIn := example(t, "survey.yaml"), "--set=saveIn="+w.dir
	expect.Contains(t, w.start("run", survey, saveIn, "--set", "fullAt=101").exits(0), "% full")
	saved, err := os.ReadFile(filepath.Join(w.dir, "node2/os-release"))
	expect.NoError(t, err)
	expect.Equal(t, string(saved), w.Servers[1].Sh("cat /etc/os-release")+"\n")
	expect.Contains(t, w.start("run", survey, "--only", "disk", "--set", "fullAt=0").exits(exitFailed), "node1: disk/judge: /var is nearly full")

	// These two need systemd and a cluster; the lab's tests run them.
	expect.Equal(t, w.start("run", example(t, "web/pipeline.yaml"), "--check", "--strict").exits(0), "")
	expect.Contains(t, w.start("run", example(t, "app/pipeline.yaml"), "--dry-run", "--set", "replicas=3").exits(0), "node1: app/apply: would change", "+  replicas: 3\n")

	info, err := os.Stat(filepath.Join(w.dir, "kubekeel"))
	expect.NoError(t, err)
	expect.Equal(t, info.Mode().Perm(), 0o700)
}

func TestBadInputExitsTwoBeforeConnecting(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	w.hosts = w.Delay(0).File()
	good := w.pipeline("good", "{name: t, command: 'true'}")
	bad := func(name, task string) []string { return []string{"run", w.pipeline(name, "{name: t, "+task+"}")} }
	for want, args := range map[string][]string{
		`a.yaml:8: spec.modules[0].tasks[0].hosts: there is no role or host "db"`: bad("a", "hosts: db, command: ls"),

		"needs either apply or args":   bad("b", "kubectl: {namespace: a}"),
		"expected a list with one":     bad("c", "kubectl: {args: get nodes}"),
		"app.yaml: no such file":       bad("d", "kubectl: {apply: app.yaml}"),
		"helm.release: is missing":     bad("e", "helm: {chart: a/b}"),
		"name a chart's folder":        bad("f", "helm: {release: a, chart: ./typo}"),
		"has no Chart.yaml":            bad("g", "helm: {release: a, chart: .}"),
		"takes one Pipeline file":      {"run"},
		"none.yaml: cannot read":       {"run", "none.yaml"},
		"found Cluster, but":           {"run", w.hosts},
		`no module or task "m/x"`:      {"run", good, "--only", "m/x"},
		"--exit-code needs --dry-run":  {"run", good, "--exit-code"},
		"--parallel must be":           {"run", good, "--parallel", "0"},
		"exclude each other":           {"run", good, "--local"},
		"unknown flag: --nope":         {"run", good, "--nope"},
		"--workdir":                    {"run", good, "--workdir", good},
		"no command to run":            {"exec"},
		`--hosts: there is no role or`: {"exec", "--hosts", "db", "--", "true"},
	} {
		p := w.start(args[0], args[1:]...)
		expect.Contains(t, p.exits(exitBadInput), want)
		expect.Equal(t, p.stdout.String(), "")
	}
	for want, args := range map[string][]string{"-f FILE, or --local": {"run", good}, "Did you mean kk run?": {"rnu"}} {
		p := w.command(args...)
		expect.NoError(t, p.Start())
		expect.Contains(t, p.exits(exitBadInput), want)
	}
	expect.Equal(t, w.Relays[0].Connections(), 0)
}

func TestFailureAsLinesAndJSON(t *testing.T) {
	const password = "s3cret pass$word"
	w := newWorkstation(t, 2, sshd.Options{User: "ops", Password: password, Sudo: sshd.SudoPassword, Setup: "echo '" + password + "' >/srv/pw"})
	w.env = append(w.env, "TOKEN=tok-12345")
	file := w.pipeline("p",
		`{name: a, env: {T: "${env:TOKEN}"}, command: 'cat /srv/pw; echo "$T" >&2; [ $(uname -n) = node1 ] || exit 7'}`,
		"{name: b, copy: {content: new, dest: /srv/pw}}")

	lines := w.start("run", file).exits(exitFailed)
	expect.Contains(t, lines, "ERROR node2: m/a: exit status 7\n  $ cat /srv/pw;", "\n  | ***\n  | ***\n", "0 ok, 1 changed, 0 skipped, 1 failed", "The full log is kubekeel/logs/")

	p := w.start("run", file, "--json", "--ignore-err")
	all := p.exits(exitFailed)
	type event struct {
		Event, Task, Host, Status, Stderr string
		Changed, Failed                   int
	}
	var events []event
	for line := range strings.Lines(p.stdout.String()) {
		var e event
		expect.NoError(t, json.Unmarshal([]byte(line), &e))
		if e.Host != "node1" || e.Task != "a" {
			events = append(events, e)
		}
	}
	expect.Equal(t, [3]event(events), [3]event{
		{Event: "task", Task: "a", Host: "node2", Status: "failed", Stderr: "***\n"},
		{Event: "task", Task: "b", Host: "node1", Status: "changed"},
		{Event: "summary", Changed: 2, Failed: 1},
	})
	expect.Equal(t, w.Read("/srv/pw"), "new|"+password)
	expect.Contains(t, w.logs(), "m/a: stdout:\n***", "-***\n+new")
	expect.Lacks(t, lines+all+w.logs(), "s3cret", "tok-12345", "\x1b")

	secretArg := w.pipeline("q", `{name: a, set: {t: "${env:TOKEN}"}}`, `{name: b, kubectl: {args: ["--token={{ .Vars.t }}"]}}`)
	expect.Contains(t, w.start("run", secretArg).exits(exitFailed), "would show in the host's process list")
}

func TestUnreachableAndReinstalledHosts(t *testing.T) {
	w := newWorkstation(t, 2, sshd.Options{})
	file := w.pipeline("p", "{name: t, command: echo x >>/srv/ran}")
	w.start("run", file).exits(0)

	w.Servers[1].Reimage()
	expect.Contains(t, w.start("run", file).exits(exitUnreachable), "node2: connect/login", "kk hosts forget")
	expect.Equal(t, w.Read("/srv/ran"), "x|-")
	expect.Contains(t, w.start("hosts", "forget", "node9").exits(exitBadInput), `no host named "node9"`)
	w.start("hosts", "forget", "node2").exits(0)
	w.start("run", file).exits(0)
	expect.Equal(t, w.Read("/srv/ran"), "x\nx|x")

	// Another master stands in for a dead first one.
	text, err := os.ReadFile(w.hosts)
	expect.NoError(t, err)
	w.hosts = w.write("two.yaml", strings.Replace(string(text), "control-plane: [node1]", "control-plane: [node1, node2]", 1))
	first := w.pipeline("first", "{name: t, hosts: first-master, print: here}")
	w.Servers[0].Stop()
	expect.Contains(t, w.start("run", first).exits(0), "node2: m/t: here", "node1: connect/login: going on without")
	w.start("run", file, "--ignore-err").exits(exitUnreachable)
	expect.Equal(t, w.Read("/srv/ran"), "-|x\nx")
	w.Servers[1].Stop()
	expect.Contains(t, w.start("run", first).exits(exitUnreachable), "no control-plane host could be reached")
}

func TestLockAndInterrupt(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	slow := w.pipeline("slow", "{name: quick, command: 'true'}", "{name: long, command: echo begun; sleep 600 & sleep 600}", "{name: never, command: 'true'}")
	first := w.start("run", slow)
	expect.Eventually(t, "the command runs", func() bool { return w.Runs(0, "sleep 600") })

	expect.Contains(t, w.start("exec", "--", "touch", "/srv/second").exits(exitRefused), `another run is changing this host: "slow" run by root`, fmt.Sprint("pid ", first.Process.Pid))
	expect.Equal(t, w.Read("/srv/second"), "-")
	w.start("exec", "--read-only", "--", "true").exits(0)
	w.start("run", w.pipeline("look", "{name: t, command: 'true', readOnly: true}")).exits(0)

	expect.NoError(t, first.Process.Signal(os.Interrupt))
	said := first.exits(exitInterrupted)
	expect.Contains(t, said, "m/quick: changed", "m/long: interrupted", "| begun", "1 changed, 0 skipped, 1 failed", "Interrupted.")
	expect.Lacks(t, said, "never")
	expect.Eventually(t, "the command and its child have ended", func() bool { return !w.Runs(0, "sleep 600") })
}

func TestKilledRunLeavesNoLockAndNoOrphan(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	first := w.start("exec", "--", "sleep 600 & sleep 600")
	expect.Eventually(t, "the command runs", func() bool { return w.Runs(0, "sleep 600") })
	expect.NoError(t, first.Process.Kill())
	first.exits(-1)
	// On a busy machine the orphan may outlast a run's wait for the lock, but no run starts beside it.
	expect.Eventually(t, "the next run gets the lock", func() bool {
		next := w.start("exec", "--", "! pgrep -fx 'sleep 600'")
		if next.Wait() != nil {
			next.exits(exitRefused)
		}
		return next.ProcessState.Success()
	})
}

func TestExec(t *testing.T) {
	w := newWorkstation(t, 3, sshd.Options{User: "ops"})
	stdout := func(code int, args ...string) string {
		t.Helper()
		p := w.start("exec", args...)
		p.exits(code)
		return p.stdout.String()
	}
	expect.Equal(t, stdout(0, "--", "printf", "%s|", "a b", "$HOME;"), "==> node1, node2, node3\na b|$HOME;|\n")
	expect.Equal(t, stdout(exitFailed, "--", `id -un; [ $(uname -n) != node2 ] || { echo odd >&2; exit 3; }`),
		"==> node1, node3\nroot\n==> node2: exit status 3\nroot\nodd\n")
	expect.Equal(t, stdout(0, "--hosts", "node3,first-master", "--sudo=false", "--", "id", "-un"), "==> node1, node3\nops\n")
	expect.Equal(t, stdout(0, "--hosts", "worker", "--dry-run", "--", "touch", "/srv/x"), "==> node2, node3: would run\n$ touch /srv/x\n")
	expect.Equal(t, w.Read("/srv/x"), "-|-|-")
	expect.Contains(t, stdout(exitFailed, "--hosts", "node1", "--timeout", "100ms", "--", "sleep", "600"), "==> node1: timed out after 100ms")
	expect.Contains(t, stdout(0, "--hosts", "node1", "--json", "--", "echo", "hi"), `"host":"node1","status":"changed"`, `"stdout":"hi\n"`)
	expect.Contains(t, w.start("exec", "--parallel", "1", "--", "false").exits(exitFailed), "Not run on node2, node3.")

	large := stdout(0, "--hosts", "node1", "--", "head -c 20M /dev/zero; echo end")
	expect.Contains(t, large[:100]+large[len(large)-5:], "the middle of the output is left out\n\x00", "\x00end\n")
	expect.Equal(t, len(large) < 9<<20, true)
}

func TestTimeoutScaleStretchesDeadlines(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	hang := []string{"--timeout=1s", "--", "sleep", "600"}
	expect.Contains(t, w.start("exec", append([]string{"--timeout-scale=2"}, hang...)...).exits(1), "timed out after 2s")
	w.env = append(w.env, "KK_TIMEOUT_SCALE=1.5")
	expect.Contains(t, w.start("exec", hang...).exits(1), "timed out after 1.5s")
	w.env = append(w.env, "KK_TIMEOUT_SCALE=slow")
	expect.Contains(t, w.start("exec", hang...).exits(2), `KK_TIMEOUT_SCALE is "slow"; give a number`)
}
