package hooks_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// run returns the warnings of one run of the scripts as system.preInstall.
func run(t *testing.T, f *fleet.Fleet, dry bool, scripts ...config.Script) (string, error) {
	rt := f.Runtime()
	defer rt.Close()
	var warnings strings.Builder
	stream := report.NewStream(rt.Secrets(), func(e report.Event) {
		if n, ok := e.(report.Notice); ok && n.Level == report.Warning {
			warnings.WriteString(n.Text + "\n")
		}
	})
	module := hooks.PreInstall(&config.Cluster{System: config.System{PreInstall: scripts}})
	_, err := pipeline.Pipeline{Modules: []pipeline.Module{module}}.Run(t.Context(), rt, pipeline.Options{DryRun: dry, Report: stream})
	return warnings.String(), err
}

func write(t *testing.T, path, text string, mode os.FileMode) string {
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), mode))
	return path
}

func TestAHookRunsAgainOnlyWhenChanged(t *testing.T) {
	f := fleet.Start(t, 2, sshd.Options{})
	dir := t.TempDir()
	program := write(t, filepath.Join(dir, "it's.sh"), "#!/bin/sh\ncat data/deep/word >>/opt/log\n", 0o755)
	word := write(t, filepath.Join(dir, "data/deep/word"), "a", 0o600)
	hook := config.Script{Name: "Say a word", Role: "worker", Bash: `[[ -n $BASH ]] && "./it's.sh"`, Materials: []string{program, filepath.Join(dir, "data")}}
	first := config.Script{Bash: `printf %s "$PWD" >>/opt/folder`}
	step := func(dry bool, want string, scripts ...config.Script) {
		t.Helper()
		_, err := run(t, f, dry, scripts...)
		expect.NoError(t, err)
		expect.Equal(t, f.Read("/opt/log"), want)
	}

	step(true, "-|-", hook)
	step(false, "-|a", hook)
	step(false, "-|a", hook)
	step(false, "-|a", first, hook)
	expect.Equal(t, f.Read("/opt/folder"), "/tmp/kubekeyPreInstall-0-script|/tmp/kubekeyPreInstall-0-script")
	write(t, word, "b", 0o600)
	step(false, "-|ab", first, hook)
	hook.Bash += "\ntrue"
	step(false, "-|abb", first, hook)
	expect.Lacks(t, f.Servers[1].Sh("ls /tmp"), "kubekey")
}

func TestAFailedHookStopsTheNextAndRunsAgain(t *testing.T) {
	f := fleet.Start(t, 1, sshd.Options{})
	scripts := []config.Script{{Name: "same", Bash: "cat /opt/gate"}, {Name: "same", Bash: "echo ran >/opt/log"}}
	_, err := run(t, f, false, scripts...)
	expect.Error(t, err, "node1: pre-install/preinstall-same", "$ cat /opt/gate", "No such file")
	expect.Equal(t, f.Read("/opt/log"), "-")

	f.Servers[0].Sh("touch /opt/gate")
	_, err = run(t, f, false, scripts...)
	expect.NoError(t, err)
	expect.Equal(t, f.Read("/opt/log"), "ran")
}

func TestBadMaterialsAreNamed(t *testing.T) {
	f := fleet.Start(t, 1, sshd.Options{})
	dir := t.TempDir()
	windows := write(t, filepath.Join(dir, "setup.sh"), "true\r\n", 0o644)

	warnings, err := run(t, f, false, config.Script{Bash: "true", Materials: []string{windows}})
	expect.NoError(t, err)
	expect.Contains(t, warnings, "setup.sh has Windows line endings")

	_, err = run(t, f, true, config.Script{Bash: "true", Materials: []string{filepath.Join(dir, "absent")}})
	expect.Error(t, err, "absent: no such file", "relative to the Cluster file")

	twin := write(t, filepath.Join(dir, "other/setup.sh"), "", 0o644)
	_, err = run(t, f, true, config.Script{Bash: "true", Materials: []string{windows, twin}})
	expect.Error(t, err, "the second one named setup.sh")
}
