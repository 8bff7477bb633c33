// Package fleet starts several real SSH servers, and describes them in a
// Cluster file, for tests of the engine and of kk.
package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// Fleet is the hosts node1, node2 and so on. The first has the role
// control-plane and the others have the role worker.
type Fleet struct {
	Servers []*sshd.Server
	// Relays is filled by Delay.
	Relays []*sshd.Relay

	t       testing.TB
	options sshd.Options
}

// Start starts n servers. They stop at the end of the test.
func Start(t testing.TB, n int, o sshd.Options) *Fleet {
	t.Helper()
	f := &Fleet{t: t, options: o}
	for i := range n {
		o.Hostname = name(i)
		f.Servers = append(f.Servers, sshd.Start(t, o))
	}
	return f
}

func name(i int) string { return fmt.Sprint("node", i+1) }

// Delay puts a relay that adds rtt to each round trip before every server.
func (f *Fleet) Delay(rtt time.Duration) *Fleet {
	for _, s := range f.Servers {
		f.Relays = append(f.Relays, s.Relay(rtt))
	}
	return f
}

// Port returns the port at which the ith host is reached.
func (f *Fleet) Port(i int) int {
	if f.Relays != nil {
		return f.Relays[i].Port
	}
	return f.Servers[i].Port
}

// File writes the Cluster file and returns its path. It pins no host key.
func (f *Fleet) File() string {
	f.t.Helper()
	var b strings.Builder
	b.WriteString("apiVersion: kubekeel/v1\nkind: Cluster\nmetadata: {name: fleet}\nspec:\n")
	// On a busy machine a login can outlast the default.
	fmt.Fprintf(&b, "  ssh: {timeout: 120, sudoPassword: %q}\n  hosts:\n", f.options.Password)
	var workers []string
	for i, s := range f.Servers {
		fmt.Fprintf(&b, "  - {name: %s, address: %q, port: %d, user: %s, privateKeyPath: %q}\n", name(i), s.Address, f.Port(i), s.User, s.KeyPath)
		workers = append(workers, name(i))
	}
	fmt.Fprintf(&b, "  roleGroups:\n    control-plane: [node1]\n    worker: [%s]\n", strings.Join(workers[1:], ", "))
	path := filepath.Join(f.t.TempDir(), "hosts.yaml")
	if err := os.WriteFile(path, []byte(b.String()), 0o600); err != nil {
		f.t.Fatal(err)
	}
	return path
}

// Runtime returns a new Runtime for the hosts, closed at the end of the test.
func (f *Fleet) Runtime() *runtime.Runtime {
	f.t.Helper()
	c, err := config.Load(f.File(), config.Options{HostsOnly: true})
	if err != nil {
		f.t.Fatal(err)
	}
	rt := runtime.New(c, runtime.Options{WorkDir: f.t.TempDir(), Home: f.t.TempDir()})
	f.t.Cleanup(func() { _ = rt.Close() })
	return rt
}

// Read returns a file of each host, with "-" for a missing one, joined by "|".
func (f *Fleet) Read(path string) string {
	texts := make([]string, len(f.Servers))
	for i, s := range f.Servers {
		text, err := os.ReadFile(s.Path(path))
		if texts[i] = strings.TrimSuffix(string(text), "\n"); err != nil {
			texts[i] = "-"
		}
	}
	return strings.Join(texts, "|")
}

// Runs reports whether a process with that command line runs on the ith host.
func (f *Fleet) Runs(i int, commandLine string) bool {
	return f.Servers[i].Command("pgrep", "-fx", commandLine).Run() == nil
}

// Enter makes a folder that holds the Cluster file, as hosts.yaml, the current
// folder and the home, so that a test can run an example as it is written.
func (f *Fleet) Enter(t *testing.T) {
	dir := filepath.Dir(f.File())
	t.Chdir(dir)
	t.Setenv("HOME", dir)
}
