package remote_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// impatient calls try on a connection with a short timeout. A busy machine can
// miss that by itself, so a failure is tried again with a longer one.
func impatient[T any](t *testing.T, target remote.Target, try func(*remote.Conn, time.Duration) (T, error)) T {
	t.Helper()
	for target.Timeout = time.Second; ; target.Timeout *= 3 {
		c, err := dialer(t, remote.Options{}).Dial(t.Context(), target)
		if err == nil {
			var result T
			if result, err = try(c, target.Timeout); err == nil {
				return result
			}
			c.Close()
		}
		if target.Timeout >= 27*time.Second {
			t.Fatal(err)
		}
	}
}

// started is background for a script that makes /tmp/started, and waits for that.
func started(t *testing.T, s *sshd.Server, c *remote.Conn, script string) (wait func() error, err error) {
	done := make(chan error, 1)
	go func() { done <- background(t, c, script)() }()
	eventually(t, "the command has started", func() bool { return exists(s.Path("/tmp/started")) || len(done) > 0 })
	s.Sh("rm -f /tmp/started")
	if len(done) > 0 {
		return nil, fmt.Errorf("the command ended early: %w", <-done)
	}
	return func() error { return <-done }, nil
}

// unreachable checks that err is a ConnectError worth another try.
func unreachable(t *testing.T, err error, words ...string) {
	t.Helper()
	if failure, ok := errors.AsType[*remote.ConnectError](err); !ok || failure.Permanent() {
		t.Fatalf("got %v, want a ConnectError that is not permanent", err)
	}
	fails(t, err, words...)
}

// silentHost completes the TCP handshake and says nothing.
func silentHost(t *testing.T) remote.Target {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return remote.Target{Name: "silent", Address: "127.0.0.1", Port: l.Addr().(*net.TCPAddr).Port}
}

func TestSilentHostTimesOut(t *testing.T) {
	t.Parallel()
	target := silentHost(t)
	target.Timeout = 200 * time.Millisecond
	_, err := dialer(t, remote.Options{}).Dial(t.Context(), target)
	unreachable(t, err, fmt.Sprint("127.0.0.1:", target.Port), "no answer in 200ms", "sshd listens")
}

func TestSilentHostsDelayNoOther(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	d := dialer(t, remote.Options{})
	for _, jump := range []string{"", s.Addr()} {
		const hosts = 20
		ctx, cancel := context.WithCancel(t.Context())
		failures := make(chan error, hosts)
		for range hosts {
			target := silentHost(t)
			target.Timeout, target.Jump, target.PrivateKeyPath = time.Hour, jump, s.KeyPath
			go func() {
				_, err := d.Dial(ctx, target)
				failures <- err
			}()
		}
		well := s.Target()
		well.Jump = jump
		c, err := d.Dial(t.Context(), well)
		must(t, err)
		equal(t, sh(t, c, "echo well"), "well\n")
		equal(t, len(failures), 0)
		cancel()
		for range hosts {
			is(t, <-failures, context.Canceled)
		}
	}
}

func TestHangingStartUpFileTimesOut(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Shell: "/bin/bash", Setup: "echo 'sleep 9001' >/root/.bashrc"})
	target := s.Target()
	eventually(t, "the login gets as far as the shell", func() bool {
		target.Timeout += time.Second
		_, err := dialer(t, remote.Options{}).Dial(t.Context(), target)
		unreachable(t, err, "no answer in")
		return strings.Contains(err.Error(), "start-up files")
	})
}

func TestHostDiesMidwayAndComesBack(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	target := s.Target()
	target.HostKey, target.HostKeyPolicy = "", remote.Off
	c := dial(t, target)
	out, err := c.Run(t.Context(), remote.Command{Script: "echo going; sleep 9001", Stdout: writerFunc(s.Stop)})
	is(t, err, remote.ErrLost)
	equal(t, out.ExitCode, -1)

	unreachable(t, background(t, c, "true")(), "connection refused")
	s.Reimage()
	equal(t, sh(t, c, "echo back"), "back\n")
}

// A writerFunc is called for every write.
type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestHostDropsOffTheNetwork(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	relay := s.Relay(0)
	impatient(t, relay.Target(), func(c *remote.Conn, timeout time.Duration) (bool, error) {
		wait, err := started(t, s, c, ": >/tmp/started; sleep 9001")
		if err != nil {
			return false, err
		}
		relay.Freeze()
		err = wait()
		is(t, err, remote.ErrLost)
		fails(t, err, fmt.Sprint("no answer in ", timeout))
		return true, background(t, c, "true")()
	})
}

func TestHostDropsOffDuringAnUpload(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	relay := s.Relay(0)
	impatient(t, relay.Target(), func(c *remote.Conn, _ time.Duration) (bool, error) {
		err := c.Put(t.Context(), remote.File{Path: "/srv/f", Size: 8 * large}, stalled(8*large, relay.Freeze))
		is(t, err, remote.ErrLost)
		return true, nil
	})
	equal(t, exists(s.Path("/srv/f")), false)
}

func TestCancelReturnsThoughTheHostIsSilent(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	relay := s.Relay(0)
	target := relay.Target()
	target.Timeout = time.Hour
	c := dial(t, target)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := c.Run(ctx, remote.Command{Script: "echo; sleep 9001", Stdout: writerFunc(func() { relay.Freeze(); cancel() })})
	is(t, err, context.Canceled)
	must(t, c.Close())
}

// Neither end may give up on a quiet command, and nor may sshd's own probes.
func TestQuietConnectionStaysAlive(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Config: []string{"ClientAliveInterval 1", "ClientAliveCountMax 3"}})
	impatient(t, s.Target(), func(c *remote.Conn, timeout time.Duration) (remote.Output, error) {
		out, err := c.Run(t.Context(), remote.Command{Args: []string{"sleep", fmt.Sprint(2*timeout.Seconds() + 3)}})
		if err == nil && out.ExitCode != 0 {
			err = fmt.Errorf("exit status %d", out.ExitCode)
		}
		return out, err
	})
}

// forkingEnv is like that of uutils.
const forkingEnv = `printf '#!/bin/sh\n/usr/bin/env "$@"\nexit\n' >/opt/env; install /opt/env /usr/local/sbin`

func TestCancelEndsTheCommandWithItsChildren(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Setup: forkingEnv})
	relay := s.Relay(0)
	c := dial(t, relay.Target())
	for _, cmd := range []remote.Command{
		{Script: stubborn},
		{Script: stubborn, AsUser: true, Stdin: readerFunc(func(p []byte) (int, error) { return len(p), nil })},
	} {
		// Run waits only so long for the host, which a busy machine can exceed.
		eventually(t, "nothing is left when Run returns", func() bool {
			ctx, cancel := context.WithCancel(t.Context())
			cmd.Stdout = writerFunc(cancel)
			out, err := c.Run(ctx, cmd)
			is(t, err, context.Canceled)
			equal(t, out.ExitCode, -1)
			defer s.Sh("rm -f /tmp/started")
			return s.Sh(survivors) == "0"
		})
	}
	equal(t, relay.Connections(), 1)
}

func TestTimeoutKeepsTheOutputAndLetsTheCommandCleanUp(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	for limit := 200 * time.Millisecond; ; limit *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		out, err := c.Run(ctx, remote.Command{Script: `trap 'echo cleaned; exit' TERM; echo half; echo way >&2; sleep 9001 & wait`})
		cancel()
		is(t, err, context.DeadlineExceeded)
		// On a busy machine the command may not have got that far.
		if got := fmt.Sprintf("%s%s", out.Stdout, out.Stderr); got == "half\ncleaned\nway\n" || limit > 10*time.Second {
			equal(t, got, "half\ncleaned\nway\n")
			return
		}
	}
}

func TestCancelAtAnyMomentLeavesTheShellUsable(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Config: []string{"MaxSessions 1"}})
	c := dial(t, s.Target())
	for i := range 40 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*150*time.Microsecond)
		cmd := remote.Command{Script: []string{"echo late; sleep 9001", "echo late"}[i%2]}
		if i%4 < 2 {
			cmd.Stdin = strings.NewReader("unread")
		}
		if _, err := c.Run(ctx, cmd); err != nil {
			is(t, err, context.DeadlineExceeded)
		}
		cancel()
		equal(t, sh(t, c, fmt.Sprint("sleep 0.01; echo ", i)), fmt.Sprintln(i))
	}
	equal(t, s.Sh(survivors), "0")
}

func TestCloseEndsRunningCommands(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops"})
	c := dial(t, s.Target())
	wait := background(t, c, stubborn)
	awaitStart(t, s)
	must(t, c.Close())
	fails(t, wait(), "connection")
	eventually(t, "the host is clean", func() bool { return s.Sh(survivors) == "0" && leftovers(s) == "" })
	fails(t, background(t, c, "true")(), "closed")
}

func TestFullRunFolderIsNamed(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: "mount -t tmpfs -o size=64k,mode=755 tmpfs /run; mkdir /run/sshd"})
	c := dial(t, s.Target())
	_, err := c.Run(t.Context(), remote.Command{Script: "cat", Stdin: strings.NewReader(noise(large))})
	fails(t, lower(err), "/run", "no space")
	equal(t, sh(t, c, "echo again"), "again\n")
}

func TestALockOnAFullRunFolderNamesIt(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: "mount -t tmpfs -o size=64k,mode=755 tmpfs /run; mkdir /run/sshd; cat /dev/zero >/run/full || true"})
	fails(t, dial(t, s.Target()).Lock(t.Context(), "test"), "no space is left in /run")
}
