package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// onTerminal runs kk in tmux, and returns a function that sends tmux commands.
func (w *workstation) onTerminal(env string, args ...string) func(args ...string) string {
	w.t.Helper()
	// A socket's path has to be short.
	dir, err := os.MkdirTemp("", "tmux-")
	expect.NoError(w.t, err)
	tmux := func(args ...string) string {
		w.t.Helper()
		cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(dir, "s")}, args...)...)
		cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "SHELL=/bin/sh"}, w.env...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			w.t.Fatalf("tmux %s: %v: %s", args[0], err, out)
		}
		return string(out)
	}
	kk := remote.Quote(append([]string{"env", env}, w.command(args...).Args...)...)
	tmux("new", "-d", "-x", "72", "-y", "24", "-c", w.dir, fmt.Sprintf(`trap : INT; %s; echo "exit $?"; read -r _`, kk))
	w.t.Cleanup(func() {
		tmux("kill-server")
		os.RemoveAll(dir)
	})
	return tmux
}

// screenWith waits until the screen has every part, and returns it with what has scrolled off.
func screenWith(t *testing.T, tmux func(...string) string, parts ...string) (screen string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(screen)
		}
	}()
	for _, part := range parts {
		expect.Eventually(t, "the screen shows "+part, func() bool {
			screen = padding.ReplaceAllString(tmux("capture-pane", "-p", "-J", "-S", "-"), "\n")
			return strings.Contains(screen, part)
		})
	}
	return screen
}

var (
	styled  = regexp.MustCompile("\x1b\\[[0-9;]*m")
	padding = regexp.MustCompile(" +\n")
)

func TestLiveView(t *testing.T) {
	w := newWorkstation(t, 2, sshd.Options{})
	w.write("large", strings.Repeat("x", 2<<20))
	file := w.pipeline("p",
		"{name: send, copy: {src: large, dest: /srv/large}}",
		"{name: gate, desc: "+strings.Repeat("Long ", 30)+", command: test -e /srv/open, readOnly: true, retry: {attempts: 9999, delay: 50ms}}",
		`{name: bad, hosts: node1, command: 'printf "\033[2Jwiped\n"; sleep 0.2; exit 7'}`)
	w.Servers[0].Sh("touch /srv/open")
	tmux := w.onTerminal("NO_COLOR=", "run", "-f", w.hosts, file)

	screenWith(t, tmux, "m/gate                           1/2", "Long…\n", "    node2: waiting for attempt")
	w.Servers[1].Sh("touch /srv/open")
	screen := screenWith(t, tmux, "exit 1")
	expect.Contains(t, screen, "● m/send                           2 changed", "4.0 MiB", "✓ m/gate", "✗ node1: m/bad: exit status 7\n", "[2Jwiped",
		"2 ok, 2 changed, 0 skipped, 1 failed", "Slowest:")
	expect.Lacks(t, screen, "waiting for", "/2", "Long")
	expect.Equal(t, styled.MatchString(tmux("capture-pane", "-p", "-e")), true)
}

func TestLiveViewWithoutColorAndWithCtrlC(t *testing.T) {
	w := newWorkstation(t, 2, sshd.Options{})
	file := w.pipeline("p", `{name: conf, copy: {content: "text\n", dest: /srv/conf}}`, "{name: long, command: sleep 600, readOnly: true}")
	tmux := w.onTerminal("NO_COLOR=1", "run", "-f", w.hosts, file, "--dry-run")
	screenWith(t, tmux, "0/2", "m/long")
	tmux("send-keys", "C-c")
	screen := screenWith(t, tmux, "exit 130")
	expect.Contains(t, screen, "2 would change", "  node1, node2:\n    --- /srv/conf\n", "    +text\n", "Interrupted.")
	expect.Equal(t, styled.MatchString(tmux("capture-pane", "-p", "-e")), false)
}

func TestPassphrasePrompt(t *testing.T) {
	w := newWorkstation(t, 1, sshd.Options{})
	expect.NoError(t, exec.Command("ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", w.Servers[0].KeyPath).Run())
	args := []string{"exec", "-f", w.hosts, "--", "uname", "-n"}
	tmux := w.onTerminal("NO_COLOR=", args...)
	echoes := func() bool {
		out, err := exec.Command("stty", "-F", strings.TrimSpace(tmux("display", "-p", "#{pane_tty}"))).Output()
		expect.NoError(t, err)
		return !slices.Contains(strings.Fields(string(out)), "-echo")
	}
	asks := func() bool { return !echoes() }

	expect.Eventually(t, "kk asks", asks)
	tmux("send-keys", "open sesame", "Enter")
	screen := screenWith(t, tmux, "Passphrase for", "==> node1\nnode1\nexit 0")
	expect.Lacks(t, screen, "sesame")

	tmux = w.onTerminal("NO_COLOR=", args...)
	expect.Eventually(t, "kk asks", asks)
	tmux("send-keys", "C-c")
	screenWith(t, tmux, "exit 130")
	expect.Equal(t, echoes(), true)
}
