package remote_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// stubborn is a command that ends on SIGTERM, with children that do not: one
// in its process group and one, under timeout, in another.
const stubborn = `
	(trap '' TERM; : >/tmp/a; exec sleep 9001) &
	timeout 9000 sh -c "trap '' TERM; : >/tmp/b; exec sleep 9001" &
	until [ -e /tmp/a ] && [ -e /tmp/b ]; do sleep 0.01; done
	rm /tmp/a /tmp/b; echo started; : >/tmp/started; wait`

// survivors counts the processes that sleep for 9001 seconds.
const survivors = `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' ' | grep -o 'sleep 900[1] ' | wc -l`

func awaitStart(t *testing.T, s *sshd.Server) {
	t.Helper()
	eventually(t, "the command has started", func() bool { return exists(s.Path("/tmp/started")) })
	s.Sh("rm /tmp/started")
}

// background starts script and returns the way to wait for its error.
func background(t *testing.T, c *remote.Conn, script string) func() error {
	done := make(chan error, 1)
	go func() {
		_, err := c.Run(t.Context(), remote.Command{Script: script})
		done <- err
	}()
	return func() error { return <-done }
}

func heldBy(t *testing.T, err error, holder string) {
	t.Helper()
	locked, ok := errors.AsType[*remote.LockedError](err)
	if !ok || locked.Holder != holder || !locked.Permanent() {
		t.Fatalf("got %v, want a LockedError that names %q", err, holder)
	}
}

func lockSoon(t *testing.T, c *remote.Conn) {
	t.Helper()
	eventually(t, "the lock is free", func() bool { return c.Lock(t.Context(), "next") == nil })
}

func TestSecondRunIsRefusedAndToldTheHolder(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops"})
	first, second := dial(t, s.Target()), dial(t, s.Target())
	const holder = `"web" run by o'neil $(id) \n`
	must(t, first.Lock(t.Context(), holder))
	must(t, first.Lock(t.Context(), holder))
	sh(t, first, "sleep 9001 &")
	equal(t, s.Sh("stat -c %a /run/kubekeel.lock"), "600")

	heldBy(t, second.Lock(t.Context(), "second"), holder)
	equal(t, sh(t, second, "echo looking"), "looking\n")

	// The daemon lives on, and has not inherited the lock.
	must(t, first.Close())
	lockSoon(t, second)
	equal(t, s.Sh(survivors), "1")
}

func TestOnlyOneOfManyRunsGetsTheLock(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	var conns []*remote.Conn
	for range 5 {
		conns = append(conns, dial(t, s.Target()))
	}
	var winners atomic.Int32
	var all sync.WaitGroup
	for _, c := range conns {
		all.Go(func() {
			if c.Lock(t.Context(), "run") == nil {
				winners.Add(1)
			}
		})
	}
	all.Wait()
	equal(t, winners.Load(), 1)
}

func TestKilledRunLeavesNoLockAndNoOrphan(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"root", "ops"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, sshd.Options{User: user})
			next := dial(t, s.Target())
			run := child(t, "hold", s)
			must(t, run.Start())
			awaitStart(t, s)
			must(t, run.Process.Kill())
			fails(t, run.Wait(), "killed")

			lockSoon(t, next)
			equal(t, sh(t, next, survivors), "0\n")
			must(t, next.Close())
			eventually(t, "the host is clean", func() bool { return leftovers(s) == "" })
		})
	}
}

// The host never hears that the connection has ended.
func TestVanishedRunLeavesNoLockAndNoOrphan(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops"})
	relay := s.Relay(0)
	wait := impatient(t, relay.Target(), func(c *remote.Conn, _ time.Duration) (func() error, error) {
		if err := c.Lock(t.Context(), "vanished"); err != nil {
			return nil, err
		}
		return started(t, s, c, stubborn)
	})
	relay.Freeze()
	is(t, wait(), remote.ErrLost)

	next := dial(t, s.Target())
	lockSoon(t, next)
	equal(t, sh(t, next, survivors), "0\n")
}

func TestReconnectTakesTheLockAgain(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	relay := s.Relay(0)
	c, other := dial(t, relay.Target()), dial(t, s.Target())
	must(t, c.Lock(t.Context(), "first"))
	wait := background(t, c, stubborn)
	awaitStart(t, s)
	relay.Strand()
	is(t, wait(), remote.ErrLost)

	// The host still believes in the old connection.
	equal(t, sh(t, c, survivors), "0\n")
	heldBy(t, other.Lock(t.Context(), "other"), "first")
}

func TestReconnectFailsIfAnotherRunTookTheLock(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	relay := s.Relay(0)
	c, other := dial(t, relay.Target()), dial(t, s.Target())
	must(t, c.Lock(t.Context(), "first"))
	wait := background(t, c, ": >/tmp/started; sleep 9001")
	awaitStart(t, s)
	relay.Cut()
	is(t, wait(), remote.ErrLost)
	lockSoon(t, other)

	heldBy(t, background(t, c, ": >/tmp/ran")(), "next")
	equal(t, exists(s.Path("/tmp/ran")), false)
}
