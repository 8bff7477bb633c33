package remote_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		play(role)
	}
	// The tests mostly wait, so more of them can run at once than there are cores.
	// The command line overrides these.
	if err := errors.Join(flag.Set("test.parallel", "6"), flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// dialer returns a Dialer that knows nothing of this machine's user.
func dialer(t testing.TB, o remote.Options) *remote.Dialer {
	if o.Home == "" {
		o.Home = t.TempDir()
	}
	if o.AgentSocket == "" {
		o.AgentSocket = "none"
	}
	d := remote.NewDialer(o)
	t.Cleanup(func() { d.Close() })
	return d
}

func dial(t testing.TB, target remote.Target) *remote.Conn {
	t.Helper()
	return dialWith(t, remote.Options{}, target)
}

// dialWith connects, and checks that commands run as root.
func dialWith(t testing.TB, o remote.Options, target remote.Target) *remote.Conn {
	t.Helper()
	c, err := dialer(t, o).Dial(t.Context(), target)
	must(t, err)
	equal(t, sh(t, c, "id -u"), "0\n")
	return c
}

// refused checks that dialling fails for good, with a remedy and all of words.
func refused(t *testing.T, o remote.Options, target remote.Target, words ...string) {
	t.Helper()
	_, err := dialer(t, o).Dial(t.Context(), target)
	failure, ok := errors.AsType[*remote.ConnectError](err)
	if !ok || !failure.Permanent() || failure.Host != target.Name {
		t.Fatalf("got %v, want a permanent ConnectError for %s", err, target.Name)
	}
	fails(t, err, append(words, "\n  ")...)
}

// hostBlock returns the lines of ~/.ssh/config that make alias mean s.
func hostBlock(alias string, s *sshd.Server) string {
	return fmt.Sprintf("Host %s\n HostName %s\n Port %d\n User %s\n IdentityFile %q\n", alias, s.Address, s.Port, s.User, s.KeyPath)
}

func sh(t testing.TB, c *remote.Conn, script string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	out, err := c.Run(ctx, remote.Command{Script: script})
	if err != nil || out.ExitCode != 0 {
		t.Fatalf("%s: %v, exit %d: %s", script, err, out.ExitCode, out.Stderr)
	}
	return string(out.Stdout)
}

func put(t testing.TB, c *remote.Conn, f remote.File, content string) {
	t.Helper()
	f.Size = int64(len(content))
	must(t, c.Put(t.Context(), f, strings.NewReader(content)))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.400q, want %.400q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func fails(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

// lower evens out messages that come from kk or from the host's tools.
func lower(err error) error { return errors.New(strings.ToLower(fmt.Sprint(err))) }

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

// patience is how long a test waits for what must happen, on a machine however busy.
const patience = 2 * time.Minute

func pause() { time.Sleep(20 * time.Millisecond) }

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); pause() {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// logged checks that sshd has logged text n times. The log may lag behind the connection.
func logged(t testing.TB, s *sshd.Server, text string, n int) {
	t.Helper()
	eventually(t, fmt.Sprintf("sshd logged %q", text), func() bool { return strings.Count(s.Log(), text) >= n })
	equal(t, strings.Count(s.Log(), text), n)
}
