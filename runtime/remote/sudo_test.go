package remote_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// sudos counts the processes of sudo.
const sudos = "cat /proc/[0-9]*/comm 2>&- | grep -cx sudo || true"

func TestSudoRunsOnceForAShell(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Password: oddPassword, Sudo: sshd.SudoPassword,
		Setup: `echo 'Defaults logfile=/tmp/sudo.log, loglinelen=0' >>/etc/sudoers`})
	c := dial(t, s.Target())
	for range 5 {
		sh(t, c, "true")
		put(t, c, remote.File{Path: "/root/f"}, "x")
	}
	equal(t, s.Sh("grep -c COMMAND= /tmp/sudo.log"), "1")
}

func TestWrongSudoPasswordIsTriedOnce(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Password: "right", Sudo: sshd.SudoPassword, Setup: countTries("sudo")})
	target := s.Target()
	for password, says := range map[string]string{"": "sudo wants a password", "two\nlines": "line break", "wrong": "sudo rejected the password of ops"} {
		target.SudoPassword = secret.New(password)
		refused(t, remote.Options{}, target, says, "sudoPassword")
	}
	eventually(t, "sudo has ended", func() bool { return s.Sh(sudos) == "0" })
	equal(t, read(t, s.Path("/tmp/tries")), "try\n")
}

// Once a run is under way, neither more shells nor reconnects may lock the account.
func TestSudoPasswordThatHasChangedIsNotTriedOverAndOver(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Password: "old", Sudo: sshd.SudoPassword, Setup: countTries("sudo")})
	relay := s.Relay(0)
	c := dial(t, relay.Target())
	wait := background(t, c, "echo ops:new | chpasswd -c SHA512; : >/tmp/tries; : >/tmp/started; sleep 9001")
	awaitStart(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	var queued sync.WaitGroup
	for range 4 {
		queued.Go(func() { _, _ = c.Run(ctx, remote.Command{Script: "true"}) })
	}
	eventually(t, "another shell has tried", func() bool { return read(t, s.Path("/tmp/tries")) != "" })
	cancel()
	queued.Wait()
	eventually(t, "it has given up", func() bool { return s.Sh(sudos) == "1" })
	equal(t, read(t, s.Path("/tmp/tries")), "try\n")

	relay.Cut()
	is(t, wait(), remote.ErrLost)
	for range 3 {
		fails(t, background(t, c, "true")(), "sudo rejected the password")
	}
	equal(t, read(t, s.Path("/tmp/tries")), "try\ntry\n")
}

func TestHostsWithoutARootShell(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		host sshd.Options
		says string
	}{
		"not in sudoers": {sshd.Options{Password: "pw", Sudo: sshd.NoSudo}, "not in the sudoers file"},
		"no sudo": {sshd.Options{Shell: "/bin/bash", Setup: `mount --bind /dev/null /usr/bin/sudo; echo 'stty sane' >/home/ops/.bashrc`},
			"Install sudo"},
		"few commands": {sshd.Options{Password: "pw", Sudo: sshd.NoSudo, Setup: `echo 'ops ALL=(ALL) /bin/ls' >>/etc/sudoers`}, "run any command"},
		"expired":      {sshd.Options{Password: "pw", Sudo: sshd.SudoPassword, Setup: "chage -d 0 ops"}, "set a new password"},
		"no flock":     {sshd.Options{Setup: `mount --bind /dev/null /usr/bin/flock`}, "flock is missing"},
		"nologin":      {sshd.Options{Shell: "/usr/sbin/nologin"}, "has a login shell"},
		"SFTP only":    {sshd.Options{Config: []string{"ForceCommand internal-sftp"}}, "forces no command"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.host.User = "ops"
			_, err := dialer(t, remote.Options{}).Dial(t.Context(), sshd.Start(t, test.host).Target())
			fails(t, err, test.says)
		})
	}
}

func TestRequirettyNamesALineThatCuresIt(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Setup: `echo 'Defaults requiretty' >>/etc/sudoers`})
	const cure = "Defaults:ops !requiretty"
	refused(t, remote.Options{}, s.Target(), "`Defaults requiretty`", cure)
	s.Sh("echo '" + cure + "' >>/etc/sudoers")
	dial(t, s.Target())
}

// strace sees the arguments of every program on the host, however short-lived.
func TestSecretsStayOutOfProcessLists(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Password: "hush-password", Sudo: sshd.SudoPassword, Setup: `
		echo 'Defaults logfile=/tmp/sudo.log' >>/etc/sudoers
		strace -f -qq -e trace=execve -e signal=none -s 100000 -o /mnt/execs -p 1 &
		while grep -q 'TracerPid:.0' /proc/1/status; do kill -0 $!; sleep 0.01; done`})
	c := dial(t, withPassword(s, "hush-password"))
	for _, asUser := range []bool{false, true} {
		out, err := c.Run(t.Context(), remote.Command{
			Script: `word=hush-script; echo "$word $1 $TOKEN $(cat)"; /bin/true public-argument`,
			Args:   []string{"hush-argument"}, Env: []string{"TOKEN=hush-env"}, Stdin: strings.NewReader("hush-stdin"), AsUser: asUser,
		})
		must(t, err)
		equal(t, string(out.Stdout), "hush-script hush-argument hush-env hush-stdin\n")
	}
	_, err := c.Run(t.Context(), remote.Command{Args: []string{"true"}, Env: []string{"TOKEN=hush-env"}})
	must(t, err)
	put(t, c, remote.File{Path: "/srv/f"}, "hush-file")
	must(t, c.SetMark(t.Context(), "s", "name", "hush-mark"))
	sh(t, c, "/bin/true the-end")

	eventually(t, "strace has caught up", func() bool { return strings.Contains(read(t, s.Path("/mnt/execs")), "the-end") })
	seen := read(t, s.Path("/mnt/execs")) + read(t, s.Path("/tmp/sudo.log")) + s.Log()
	equal(t, strings.Count(seen, "public-argument"), 2)
	for line := range strings.Lines(seen) {
		if strings.Contains(line, "hush") {
			t.Errorf("a secret is in %s", line)
		}
	}
}
