package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/sshd"
)

var binaryDir string

func TestMain(m *testing.M) {
	harness.PassOnSignals()
	var err error
	if binaryDir, err = os.MkdirTemp("", "kk-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

var builtBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaryDir, "kk")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// workstation runs the built kk, in a folder of its own, against real servers.
type workstation struct {
	*fleet.Fleet
	t          *testing.T
	dir, hosts string
	env        []string
}

func newWorkstation(t *testing.T, hosts int, o sshd.Options) *workstation {
	t.Parallel()
	w := &workstation{Fleet: fleet.Start(t, hosts, o), t: t, dir: t.TempDir()}
	w.hosts, w.env = w.File(), []string{"HOME=" + w.dir, "TERM=xterm"}
	return w
}

func (w *workstation) write(name, text string) string {
	w.t.Helper()
	path := filepath.Join(w.dir, name)
	expect.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	expect.NoError(w.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// pipeline writes a file with one module, m, and returns its name.
func (w *workstation) pipeline(name string, tasks ...string) string {
	w.write(name+".yaml", "apiVersion: kubekeel/v1\nkind: Pipeline\nmetadata: {name: "+name+"}\nspec:\n  modules:\n  - name: m\n    tasks:\n    - "+strings.Join(tasks, "\n    - ")+"\n")
	return name + ".yaml"
}

// process is a run of kk.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr strings.Builder
}

func (w *workstation) command(args ...string) *process {
	w.t.Helper()
	path, err := builtBinary()
	expect.NoError(w.t, err)
	ctx, cancel := context.WithTimeout(w.t.Context(), 5*time.Minute)
	w.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, path, args...), t: w.t}
	p.Dir, p.Env, p.Stdout, p.Stderr = w.dir, w.env, &p.stdout, &p.stderr
	return p
}

// start starts a command with -f for the hosts.
func (w *workstation) start(command string, args ...string) *process {
	w.t.Helper()
	p := w.command(append([]string{command, "-f", w.hosts}, args...)...)
	expect.NoError(w.t, p.Start())
	return p
}

// exits waits for the exit code, and returns all that was printed.
func (p *process) exits(code int) string {
	p.t.Helper()
	_ = p.Wait() // the code says it
	said := p.stdout.String() + p.stderr.String()
	if got := p.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%s exited %d, want %d:\n%s", p.Args[1:], got, code, said)
	}
	return said
}

func (w *workstation) logs() string {
	w.t.Helper()
	var all strings.Builder
	paths, _ := filepath.Glob(filepath.Join(w.dir, "kubekeel/logs/*"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		expect.NoError(w.t, err)
		all.Write(text)
	}
	return all.String()
}

func example(t *testing.T, name string) string {
	path, err := filepath.Abs("../../examples/" + name)
	expect.NoError(t, err)
	return path
}
