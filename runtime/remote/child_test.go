package remote_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// roleVariable makes the test binary play one of roles, for what needs a
// process of its own.
const roleVariable = "KK_TEST_ROLE"

var roles = map[string]func() error{
	"example":    func() error { Example(); return nil },
	"hold":       func() error { return hold(remote.Target{Address: "web1"}) },
	"hold local": func() error { return hold(localTarget()) },
	"local":      workLocally,
}

func play(role string) {
	if err := roles[role](); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

// child returns a process in whose ~/.ssh/config web1 is s.
func child(t *testing.T, role string, s *sshd.Server) *exec.Cmd {
	home := t.TempDir()
	write(t, filepath.Join(home, ".ssh/config"), hostBlock("web1", s))
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{roleVariable + "=" + role, "HOME=" + home, "TMPDIR=" + home}
	cmd.Dir, cmd.Stderr = home, t.Output()
	return cmd
}

// childOn returns a process that runs inside the namespaces of s, as its user.
func childOn(t *testing.T, role string, s *sshd.Server) *exec.Cmd {
	must(t, os.WriteFile(s.Path("/usr/local/bin/child"), []byte(read(t, os.Args[0])), 0o755))
	// Through sh, because another test's fork may still hold the file open for writing.
	s.Sh("cp /usr/local/bin/child /usr/local/bin/kk-test")
	cmd := s.Command("setpriv", "--reuid", s.User, "--regid", s.User, "--init-groups", "env", "-C", "/tmp", roleVariable+"="+role, "/usr/local/bin/kk-test")
	cmd.Stderr = t.Output()
	return cmd
}

// localTarget keeps the local connection away from the machine that runs the tests.
func localTarget() remote.Target {
	if !exists("/mnt/sshd/sshd_config") {
		panic("this role runs only on a host of package sshd")
	}
	return remote.Target{Name: "here", Local: true}
}

func hold(target remote.Target) error {
	ctx := context.Background()
	c, err := remote.NewDialer(remote.Options{}).Dial(ctx, target)
	if err != nil {
		return err
	}
	if err := c.Lock(ctx, fmt.Sprint(os.Getpid())); err != nil {
		return err
	}
	_, err = c.Run(ctx, remote.Command{Script: stubborn})
	return err
}

func workLocally() error {
	ctx := context.Background()
	d := remote.NewDialer(remote.Options{})
	defer d.Close()
	c, err := d.Dial(ctx, localTarget())
	if err != nil {
		return err
	}
	for _, size := range []int{10, large} {
		if err := tryPut(ctx, c, fmt.Sprint("/opt/", size), noise(size)); err != nil {
			return err
		}
	}
	for _, asUser := range []bool{false, true} {
		cmd := remote.Command{Script: "id -un; cat; sleep 9001 &", Stdin: strings.NewReader("in\n"), Stdout: os.Stdout, AsUser: asUser}
		if _, err := c.Run(ctx, cmd); err != nil {
			return err
		}
	}
	return nil
}

func TestLocalConnection(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"root", "ops"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, sshd.Options{User: user})
			out, err := childOn(t, "local", s).Output()
			equal(t, string(out), "root\nin\n"+user+"\nin\n")
			must(t, err)
			for _, size := range []int{10, large} {
				equal(t, digest(read(t, s.Path(fmt.Sprint("/opt/", size)))), digest(noise(size)))
			}
			equal(t, strings.Contains(s.Log(), "Accepted"), false)
		})
	}
}

func TestKilledLocalRunLeavesNoLockAndNoOrphan(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops"})
	next := dial(t, s.Target())
	run := childOn(t, "hold local", s)
	must(t, run.Start())
	awaitStart(t, s)
	s.Sh(`read -r _ pid </run/kubekeel.lock; kill -KILL "$pid"`)
	fails(t, run.Wait(), "killed")

	lockSoon(t, next)
	equal(t, sh(t, next, survivors), "0\n")
}

func TestUnderSudoTheCallersHomeCounts(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: "useradd -l -m ops"})
	write(t, s.Path("/home/ops/.ssh/id_ed25519"), read(t, s.KeyPath))
	write(t, s.Path("/home/ops/.ssh/config"), fmt.Sprintf("Host web1\n HostName %s\n Port %d\n", s.Address, s.Port))
	run := childOn(t, "example", s)
	run.Env = append(run.Env, "SUDO_USER=ops")
	out, err := run.Output()
	equal(t, string(out), "wrote /etc/motd\n0: Managed by kk.\n")
	must(t, err)
}

func TestExample(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops"})
	for _, want := range []string{"wrote /etc/motd\n0: Managed by kk.\n", "0: Managed by kk.\n"} {
		out, err := child(t, "example", s).Output()
		equal(t, string(out), want)
		must(t, err)
	}
}
