package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Event is a line of kk's JSON output.
type Event struct {
	Event, Module, Task, Host, Status string
	Diff, Error, Level, Message       string
	Attempts, Changed, Failed         int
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
	return Command(slices.Concat([]string{"exec", "--"}, l.commandLine(t), []string{"--json", "--yes"}, args)...)
}

func (l *Lab) commandLine(t testing.TB) []string {
	t.Helper()
	return []string{cmp.Or(l.Program, Binary(t)), "--workdir", l.WorkDir}
}

// Answer runs kk on a terminal, where a line has been typed. All that it shows is in Stdout.
func (l *Lab) Answer(t testing.TB, line string, args ...string) Run {
	t.Helper()
	words := append(l.commandLine(t), args...)
	for i, word := range words {
		words[i] = remote.Quote(word)
	}
	cmd := Command("exec", "--", "env", "TERM=dumb", "script", "--quiet", "--return", "--command", strings.Join(words, " "), os.DevNull)
	cmd.Stdin = strings.NewReader(line + "\n")
	return finish(t, cmd)
}

func finish(t testing.TB, cmd *exec.Cmd) Run {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			t.Fatal(err)
		}
	}
	return Run{Exit: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// TryKK runs kk, whatever its exit code.
func (l *Lab) TryKK(t testing.TB, args ...string) Run {
	t.Helper()
	r := finish(t, l.KKCommand(t, args...))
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

// HasOneSummary checks that a command of several stages reports as one.
func (r Run) HasOneSummary(t testing.TB) {
	t.Helper()
	if first := slices.IndexFunc(r.Events, func(e Event) bool { return e.Event == "summary" }); first != len(r.Events)-1 {
		t.Errorf("the first summary is event %d of %d, want the last", first+1, len(r.Events))
	}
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
