package remote_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestNoCommandHarmsTheNext(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops"})
	relay := s.Relay(0)
	c := dial(t, relay.Target())
	for script, code := range map[string]int{
		"exit 7": 7, "cd /tmp; umask 0; export X=1": 0, "if then": 2, "echo 'open": 2, "cat; read x": 1, "no-such-program": 127,
		"kill -KILL $$": 137, "kill 0": 143, "exec >&- 2>&-; sleep 0.05": 0, "cat <<EOF\nopen": 0, "exit 90": 90,
		"yes | head -n 1": 0, "set; env; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ; true": 0, "echo x >/dev/tty": 2,
	} {
		out, err := c.Run(t.Context(), remote.Command{Script: script})
		must(t, err)
		equal(t, fmt.Sprint(script, out.ExitCode), fmt.Sprint(script, code))
		out, err = c.Run(t.Context(), remote.Command{Script: `echo "$PWD $(umask) ${X-unset}"; ls /proc/$$/fd/9 2>/dev/null`})
		must(t, err)
		equal(t, string(out.Stdout)+string(out.Stderr), "/ 0022 unset\n")
	}
	equal(t, relay.Connections(), 1)
}

func TestCommandsGetDefaultSignals(t *testing.T) {
	t.Parallel()
	c := dial(t, sshd.Start(t, sshd.Options{}).Target())
	var ignored uint64
	_, err := fmt.Sscanf(sh(t, c, "grep SigIgn /proc/self/status"), "SigIgn:\t%x", &ignored)
	must(t, err)
	// 32 and 33 are the C library's own. No program can reset them, and make leaves them ignored.
	equal(t, ignored&^(0b11<<31), 0)
}

func TestBadCommands(t *testing.T) {
	t.Parallel()
	c := dial(t, sshd.Start(t, sshd.Options{}).Target())
	for says, cmd := range map[string]remote.Command{
		"is empty":    {},
		"NUL":         {Args: []string{"echo", "\x00"}},
		"has no =":    {Script: "true", Env: []string{"hush"}},
		"cannot name": {Script: "true", Env: []string{"a;b=hush"}},
	} {
		_, err := c.Run(t.Context(), cmd)
		fails(t, err, says)
		equal(t, strings.Contains(err.Error(), "hush"), false)
	}
}

func TestBinaryStreams(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c, data := dial(t, s.Target()), noise(9*large+1)
	var stdout bytes.Buffer
	out, err := c.Run(t.Context(), remote.Command{Script: "tee /tmp/f; head -c 70000 /tmp/f >&2", Stdin: strings.NewReader(data), Stdout: &stdout})
	must(t, err)
	equal(t, digest(stdout.String()), digest(data))
	equal(t, digest(string(out.Stderr)), digest(data[:70000]))
	equal(t, len(out.Stdout), 0)

	out, err = c.Run(t.Context(), remote.Command{Script: "head -c 3", Stdin: strings.NewReader(data)})
	must(t, err)
	equal(t, string(out.Stdout), data[:3])

	out, err = c.Run(t.Context(), remote.Command{Script: "cat /tmp/f >&2"})
	must(t, err)
	equal(t, digest(string(out.Stderr)), digest(data[:1<<20]+data[len(data)-64<<10:]))
	equal(t, out.Truncated, true)
}

func TestBrokenStreamsEndTheCommand(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	cutOff := io.MultiReader(strings.NewReader(noise(large)), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := c.Run(t.Context(), remote.Command{Script: "cat >/dev/null && : >/tmp/whole", Stdin: cutOff})
	is(t, err, io.ErrUnexpectedEOF)
	equal(t, exists(s.Path("/tmp/whole")), false)

	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer full.Close()
	_, err = c.Run(t.Context(), remote.Command{Script: "yes", Stdout: full})
	fails(t, err, "no space left")
	equal(t, sh(t, c, "echo next"), "next\n")
}

func TestAGigabyteOfOutput(t *testing.T) {
	t.Parallel()
	c := dial(t, sshd.Start(t, sshd.Options{}).Target())
	out, err := c.Run(t.Context(), remote.Command{Script: "printf first; dd if=/dev/zero bs=1MB count=1000 status=none; printf last; exit 4"})
	must(t, err)
	equal(t, len(out.Stdout), 8<<20+64<<10)
	equal(t, strings.ReplaceAll(string(out.Stdout), "\x00", ""), "firstlast")
	equal(t, out.Truncated, true)
	equal(t, out.ExitCode, 4)
}

func TestDaemonsLiveOnAndStayOutOfLaterOutput(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"root", "ops"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, sshd.Options{User: user})
			c := dial(t, s.Target())
			const daemon = `while :; do echo chatter; echo chatter >&2; : >/tmp/$0; sleep 0.02; done`
			sh(t, c, remote.Quote("sh", "-c", daemon, "plain")+" &")
			sh(t, c, remote.Quote("setsid", "-f", "sh", "-c", daemon, "detached"))
			out, err := c.Run(t.Context(), remote.Command{Script: "sleep 0.1; echo mine", Stdin: strings.NewReader("")})
			must(t, err)
			equal(t, string(out.Stdout)+string(out.Stderr), "mine\n")

			_, err = c.Run(t.Context(), remote.Command{Script: "exec 3<&0; sleep 9001 <&3 &", Stdin: strings.NewReader(noise(9 * large))})
			must(t, err)
			must(t, c.Close())
			eventually(t, "the host is clean", func() bool { return leftovers(s) == "" })
			for range 3 {
				s.Sh("rm -f /tmp/plain /tmp/detached")
				eventually(t, "both daemons work on", func() bool { return exists(s.Path("/tmp/plain")) && exists(s.Path("/tmp/detached")) })
			}
			equal(t, s.Sh(survivors), "1")
		})
	}
}

func TestCommandsOverlapOnOneConnection(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Password: "pw", Sudo: sshd.SudoPassword})
	relay := s.Relay(0)
	c := dial(t, relay.Target())
	must(t, c.Lock(t.Context(), "test"))
	// Each ends only when eight have started, and there are more than that.
	var waits []func() error
	for range 12 {
		waits = append(waits, background(t, c, `echo >>/tmp/count; until [ "$(wc -l </tmp/count)" -ge 8 ]; do sleep 0.1; done`))
	}
	for _, wait := range waits {
		must(t, wait())
	}
	equal(t, s.Sh("wc -l </tmp/count"), "12")
	equal(t, relay.Connections(), 1)
}
