package action_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"text/template"
	"time"

	"go.uber.org/goleak"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func connect(t *testing.T) (*runtime.Host, *sshd.Server) {
	t.Parallel()
	f := fleet.Start(t, 1, sshd.Options{User: "ops"})
	h := f.Runtime().Host("node1")
	expect.NoError(t, h.Connect(t.Context()))
	return h, f.Servers[0]
}

// converge applies a change, expects nothing to be left of it, and returns its diff.
func converge(t *testing.T, h *runtime.Host, a action.Action) string {
	t.Helper()
	plan, err := a.Plan(t.Context(), h)
	expect.NoError(t, err)
	expect.Equal(t, plan.Apply != nil, true)
	_, err = plan.Apply(t.Context())
	expect.NoError(t, err)
	again, err := a.Plan(t.Context(), h)
	expect.NoError(t, err)
	expect.Equal(t, again.Diff, "")
	expect.Equal(t, again.Apply == nil, true)
	return plan.Diff
}

func text(s string) action.Source { return action.Bytes([]byte(s)) }

func TestCommand(t *testing.T) {
	h, s := connect(t)
	const odd = `a 'b' "c" $(touch /tmp/run) \ é`
	plan, err := action.Command{
		Script: `printf '%s|' "$1" "$V" "$(cat)" "$(id -un)"`, Args: []string{odd}, Env: []string{"V=" + odd}, Stdin: []byte("in"),
		AsUser: true, ReadOnly: true,
	}.Plan(t.Context(), h)
	expect.NoError(t, err)
	expect.Equal(t, string(plan.Result.Stdout), odd+"|"+odd+"|in|ops|")
	expect.Equal(t, plan.Apply == nil, true)

	expect.Equal(t, converge(t, h, action.Command{Args: []string{"touch", "/srv/a b"}, Creates: "/srv/a b"}), "$ touch '/srv/a b'\n")
	converge(t, h, action.Command{Script: `touch "$1$E"`, Unless: `[ -e "$1$E" ]`, Args: []string{"/srv/c"}, Env: []string{"E=d"}})
	expect.Equal(t, s.Sh("ls /srv"), "a b\ncd")
}

func TestCopy(t *testing.T) {
	h, s := connect(t)
	status := func() string { return s.Sh("stat -c '%a %U:%G' /srv/f; cat /srv/f") }
	s.Sh("echo old >/srv/f; chown ops:ops /srv/f; chmod 640 /srv/f")

	file := action.Copy{Source: text("new\n"), Dest: "/srv/f", Scope: "test"}
	expect.Equal(t, converge(t, h, file), "--- /srv/f\n+++ /srv/f\n@@ -1 +1 @@\n-old\n+new\n")
	expect.Equal(t, status(), "640 ops:ops\nnew")

	file.Mode, file.Owner = 0o4755, "root"
	expect.Equal(t, converge(t, h, file), "/srv/f: mode -rw-r----- -> urwxr-xr-x\n/srv/f: owner ops:ops -> root\n")
	expect.Equal(t, status(), "4755 root:root\nnew")

	s.Sh("echo odd >/srv/f")
	expect.Contains(t, converge(t, h, file), "-odd\n+new\n")

	file.Source, file.Secret = text("hunter2\n"), true
	expect.Equal(t, converge(t, h, file), "/srv/f: new content, 8 bytes\n")
	file.Source, file.Secret = text("\x00\xff"), false
	expect.Equal(t, converge(t, h, file), "/srv/f: new content, 2 bytes\n")
	expect.Equal(t, converge(t, h, action.Copy{Source: text(""), Dest: "/srv/empty", Scope: "test"}), "/srv/empty: new file, 0 bytes\n")

	expect.Equal(t, converge(t, h, action.Uninstall{Scope: "test"}), "remove /srv/empty\nremove /srv/f\n")
	expect.Equal(t, status(), "640 ops:ops\nold")
}

func TestUninstallOfMarksAlone(t *testing.T) {
	h, s := connect(t)
	expect.NoError(t, h.Conn().SetMark(t.Context(), "test", "begun", "yes"))
	expect.Contains(t, converge(t, h, action.Uninstall{Scope: "test"}), "marks of test")
	expect.Lacks(t, s.Sh("ls /var/lib"), "kubekeel")
}

func TestLocalFileThatChangesIsNotSent(t *testing.T) {
	h, s := connect(t)
	path := filepath.Join(t.TempDir(), "f")
	expect.NoError(t, os.WriteFile(path, []byte("one"), 0o600))
	source := action.LocalFile(path)
	converge(t, h, action.Copy{Source: source, Dest: "/srv/a"})

	expect.NoError(t, os.WriteFile(path, []byte("other"), 0o600))
	expect.Error(t, action.Do(t.Context(), h, action.Copy{Source: source, Dest: "/srv/b"}), "changed during the run")
	expect.Equal(t, s.Sh("ls /srv"), "a")
}

func TestBadTemplateIsPermanent(t *testing.T) {
	h, _ := connect(t)
	bad := template.Must(template.New("t").Parse("{{ .Missing }}"))
	_, err := action.Template{Template: bad, Data: struct{}{}, Dest: "/srv/t"}.Plan(t.Context(), h)
	expect.Error(t, err, "Missing")
	expect.Equal(t, action.IsPermanent(err), true)
}

func TestFetch(t *testing.T) {
	h, s := connect(t)
	// Larger than what is kept of a command's output, and closed to the login user.
	s.Sh("umask 077; head -c 10M /dev/urandom >'/srv/a b'")
	fetch := action.Fetch{Src: "/srv/a b", Dest: t.TempDir()}
	local := filepath.Join(fetch.Dest, "node1", "a b")
	same := func() bool {
		saved, err := os.ReadFile(local)
		expect.NoError(t, err)
		original, err := os.ReadFile(s.Path(fetch.Src))
		expect.NoError(t, err)
		return string(saved) == string(original)
	}
	converge(t, h, fetch)
	expect.Equal(t, same(), true)
	info, err := os.Stat(local)
	expect.NoError(t, err)
	expect.Equal(t, info.Mode(), 0o600)

	s.Sh("echo more >>'/srv/a b'")
	plan, err := fetch.Plan(t.Context(), h)
	expect.NoError(t, err)
	s.Sh("rm '/srv/a b'")
	_, err = plan.Apply(t.Context())
	expect.Error(t, err, "No such file")
	left, _ := filepath.Glob(filepath.Join(fetch.Dest, "*", "*"))
	expect.Equal(t, strings.Join(left, " "), local)
	info, _ = os.Stat(local)
	expect.Equal(t, info.Size(), 10<<20)

	expect.Error(t, action.Do(t.Context(), h, fetch), "does not exist")
	expect.Error(t, action.Do(t.Context(), h, action.Fetch{Src: "/etc", Dest: fetch.Dest}), "not a plain file")
}

func TestWait(t *testing.T) {
	t.Parallel()
	wait := func(timeout time.Duration, answers ...error) error {
		return action.Do(context.Background(), nil, action.Wait{
			For: "the port", Timeout: timeout,
			Until: func(context.Context, *runtime.Host) error {
				if len(answers) > 1 {
					defer func() { answers = answers[1:] }()
				}
				return answers[0]
			},
			Explain: func(context.Context, *runtime.Host) string { return "  its log" },
		})
	}
	refused := errors.New("refused")
	synctest.Test(t, func(t *testing.T) {
		expect.NoError(t, wait(0, refused, refused, nil))
		expect.Error(t, wait(0, refused, action.Permanent(errors.New("never")), nil), "never")
		expect.Error(t, wait(time.Minute, refused), "waited 1m0s for the port; last seen: refused\n  its log")
	})
}

func TestExampleAction(t *testing.T) {
	f := fleet.Start(t, 1, sshd.Options{})
	f.Enter(t)
	ExampleAction()
	expect.Equal(t, f.Servers[0].Sh("uname -n"), "web1")
}
