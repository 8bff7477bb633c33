// Package harness drives the lab and the built kk from Go tests. It needs root;
// see docs/lab.md.
package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/kube"
)

// Root returns the checkout's folder.
var Root = sync.OnceValue(func() string {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		panic(fmt.Errorf("finding the checkout: %w", err))
	}
	return strings.TrimSpace(string(out))
})

// Lab is a set of freshly booted hosts. Its methods fail the test that they are given.
type Lab struct {
	// WorkDir is kk's work directory.
	WorkDir string
	// Master is the host on which Kubectl runs.
	Master string
	// Program, if set, is run in place of [Binary].
	Program string

	dir   string
	hosts int
}

// Up boots bare hosts node1 to nodeN, and takes them down when the test ends.
func Up(t testing.TB, n int) *Lab {
	t.Helper()
	PassOnSignals()
	dir := t.TempDir()
	l := &Lab{WorkDir: filepath.Join(dir, "work"), Master: "node1", dir: dir, hosts: n}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.state())
			if os.Getenv("KK_LAB_KEEP") != "" {
				return
			}
		}
		l.Do(t, "down")
	})
	l.Do(t, "up", strconv.Itoa(n))
	return l
}

// UpVMs is [Up] for hosts with their own kernel. They are emulated, so kk and the harness wait longer.
func UpVMs(t testing.TB, n int) *Lab {
	t.Helper()
	t.Setenv("KK_LAB_HOSTS", "vm")
	t.Setenv("KK_TIMEOUT_SCALE", "5")
	return Up(t, n)
}

// Hosts returns the hosts' names.
func (l *Lab) Hosts() []string {
	var names []string
	for i := range l.hosts {
		names = append(names, "node"+strconv.Itoa(i+1))
	}
	return names
}

// Address returns a host's address.
func Address(node string) string {
	n, _ := strconv.Atoi(strings.TrimPrefix(node, "node"))
	return "10.77.0." + strconv.Itoa(10+n)
}

// Command returns a call of the lab script.
func Command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(Root(), "test/lab/lab"), args...)
	if os.Getenv("KK_LAB") == "" {
		// Not the default lab, which may hold someone's demo.
		cmd.Env = append(os.Environ(), "KK_LAB=e2e")
	}
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args[1:], " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func must(t testing.TB, out string, err error) string {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Do runs a lab command such as "stop", "node2".
func (*Lab) Do(t testing.TB, args ...string) string {
	t.Helper()
	out, err := output(Command(args...))
	return must(t, out, err)
}

var artifacts sync.Map

// Artifact returns the path of the lab's artifact, for the default version or the given one.
func Artifact(t testing.TB, version ...string) string {
	t.Helper()
	key := fmt.Sprint(version, os.Getenv("KK_LAB_EXTRA"))
	if path, ok := artifacts.Load(key); ok {
		return path.(string)
	}
	path, err := output(Command(append([]string{"artifact"}, version...)...))
	artifacts.Store(key, must(t, path, err))
	return path
}

// Tool returns the path of a program of test/lab/tools that is in no artifact of the lab's.
func Tool(t testing.TB, name string) string {
	t.Helper()
	folder, err := output(Command("tool", name))
	return filepath.Join(must(t, folder, err), name)
}

// TrySSH runs a script on a host as root.
func (*Lab) TrySSH(node, script string) (string, error) { return output(Command("ssh", node, script)) }

// TryRead is TrySSH for a script that reads input.
func (*Lab) TryRead(node, input, script string) (string, error) {
	cmd := Command("ssh", node, script)
	cmd.Stdin = strings.NewReader(input)
	return output(cmd)
}

// SSH is TrySSH for a script that must succeed.
func (l *Lab) SSH(t testing.TB, node, script string) string {
	t.Helper()
	out, err := l.TrySSH(node, script)
	return must(t, out, err)
}

// TryExec runs a program as the workstation.
func (*Lab) TryExec(args ...string) (string, error) {
	return output(Command(append([]string{"exec", "--"}, args...)...))
}

// File writes a file beside the Cluster files, and returns its path.
func (l *Lab) File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(l.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Config writes the lab's Cluster file, with spec merged over its spec, and
// returns its path. The flags are those of lab config.
func (l *Lab) Config(t testing.TB, spec string, flags ...string) string {
	t.Helper()
	text := []byte(l.Do(t, append([]string{"config"}, flags...)...))
	if spec != "" {
		var over yaml.Node
		err := yaml.Unmarshal([]byte("spec:\n  "+strings.ReplaceAll(spec, "\n", "\n  ")), &over)
		if err == nil {
			text, err = kube.Merge(text, over.Content[0])
		}
		must(t, "", err)
	}
	f, err := os.CreateTemp(l.dir, "cluster-*.yaml")
	must(t, "", err)
	defer f.Close()
	_, err = f.Write(text)
	return must(t, f.Name(), err)
}

// patience is how long the harness waits for anything.
func patience() time.Duration {
	scale := deadline.Scale(1)
	_ = scale.Set(os.Getenv("KK_TIMEOUT_SCALE")) // unset, it stays 1
	return time.Duration(float64(4*time.Minute) * float64(scale))
}

// Eventually repeats check until it returns nil.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	limit := time.Now().Add(patience())
	for err := check(); err != nil; err = check() {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(patience() / 500)
	}
}

// state describes the cluster after a failure.
func (l *Lab) state() string {
	var b strings.Builder
	for _, args := range [][]string{{"nodes,pods,services", "-o", "wide"}, {"events", "--field-selector", "type=Warning"}} {
		out, _ := l.TryKubectl(append([]string{"get", "-A", "--request-timeout=5s"}, args...)...)
		b.WriteString(out + "\n")
	}
	for _, node := range l.Hosts() {
		out, _ := l.TrySSH(node, "journalctl -qn 8 -u kubelet -u etcd -u 'kubekeel-*' | cut -c1-300")
		b.WriteString(out + "\n")
	}
	return b.String()
}
