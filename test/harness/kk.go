package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var build = sync.OnceValues(func() (string, error) {
	_, err := output(exec.Command("make", "-s", "-C", Root(), "build"))
	return filepath.Join(Root(), "bin/kk"), err
})

// Binary builds kk, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	return must(t, path, err)
}

// Event is a line of kk's JSON output.
type Event struct {
	Event, Module, Task, Host, Status string
	Diff, Error, Level, Message       string
	Changed, Failed                   int
	Seconds                           float64
}

// Run is a finished run of kk.
type Run struct {
	Exit           int
	Stdout, Stderr string
	Events         []Event
}

// KKCommand returns kk, to be run as the workstation with --json and --yes.
func (l *Lab) KKCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return Command(append([]string{"exec", "--", Binary(t), "--json", "--yes", "--workdir", l.WorkDir}, args...)...)
}

// TryKK runs kk, whatever its exit code.
func (l *Lab) TryKK(t testing.TB, args ...string) Run {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := l.KKCommand(t, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			t.Fatal(err)
		}
	}
	r := Run{Exit: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	for line := range strings.Lines(r.Stdout) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("kk --json printed a line that is not JSON: %s", line)
		}
		var e Event
		if json.Unmarshal([]byte(line), &e) == nil {
			r.Events = append(r.Events, e)
		}
	}
	return r
}

// KK runs kk, which must succeed.
func (l *Lab) KK(t testing.TB, args ...string) Run {
	t.Helper()
	r := l.TryKK(t, args...)
	r.Expect(t, 0)
	t.Logf("kk %s: %d changed in %.1f s", strings.Join(args[:min(2, len(args))], " "), r.Summary().Changed, r.Summary().Seconds)
	for _, e := range r.Events {
		if slow := patience() / 24; e.Status != "" && e.Seconds > slow.Seconds() {
			t.Logf("  %s: %s/%s took %.0f s", e.Host, e.Module, e.Task, e.Seconds)
		}
	}
	return r
}

// Interrupt starts kk, calls strike as soon as a script succeeds on a host, and kills kk.
func (l *Lab) Interrupt(t testing.TB, args []string, node, script string, strike func()) {
	t.Helper()
	var said bytes.Buffer
	kk := l.KKCommand(t, args...)
	kk.Stdout, kk.Stderr = &said, &said
	must(t, "", kk.Start())
	ended, due := make(chan error, 1), make(chan error, 1)
	go func() { ended <- kk.Wait() }()
	go func() {
		_, err := l.TrySSH(node, "until "+script+"; do sleep 1; done")
		due <- err
	}()
	select {
	case err := <-ended:
		t.Fatalf("kk ended (%v) before this held on %s: %s\n%s", err, node, script, &said)
	case err := <-due:
		if err == nil {
			strike()
		}
		_ = kk.Process.Kill()
		<-ended
		must(t, "", err)
	}
}

// Create runs kk create cluster with the lab's artifact.
func (l *Lab) Create(t testing.TB, file string, flags ...string) Run {
	t.Helper()
	return l.KK(t, append([]string{"create", "cluster", "-f", file, "-a", Artifact(t)}, flags...)...)
}

// Expect checks the exit code, and that the output has each of the texts.
func (r Run) Expect(t testing.TB, exit int, texts ...string) {
	t.Helper()
	if r.Exit != exit {
		t.Fatalf("kk exited %d, want %d\n%s", r.Exit, exit, r.Stderr)
	}
	said := r.Stderr + r.Stdout
	for _, e := range r.Events {
		said += e.Message + "\n" + e.Diff + "\n" + e.Error + "\n"
	}
	for _, text := range texts {
		if !strings.Contains(said, text) {
			t.Errorf("kk did not say %q\n%s%s", text, r.Stdout, r.Stderr)
		}
	}
}

// Summary returns the last event.
func (r Run) Summary() Event {
	if len(r.Events) == 0 {
		return Event{}
	}
	return r.Events[len(r.Events)-1]
}

// Changes returns the tasks that changed something.
func (r Run) Changes() []Event {
	var changes []Event
	for _, e := range r.Events {
		if e.Status == "changed" {
			changes = append(changes, e)
		}
	}
	return changes
}

// Unchanged checks that the run reached its summary and changed nothing.
func (r Run) Unchanged(t testing.TB) {
	t.Helper()
	if s := r.Summary(); s.Event != "summary" || s.Changed != 0 {
		t.Errorf("the run ended with %+v, want a summary with 0 changed", s)
	}
	for _, e := range r.Changes() {
		t.Errorf("%s: %s/%s changed:\n%s", e.Host, e.Module, e.Task, e.Diff)
	}
}
