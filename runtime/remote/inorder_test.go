package remote_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestRunInOrder(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops"})
	c := dial(t, s.Target())
	run := func(ctx context.Context, scripts ...string) string {
		var commands []remote.Command
		for _, script := range scripts {
			commands = append(commands, remote.Command{Script: script, Env: []string{"WORD=it's"}})
		}
		var told []string
		c.RunInOrder(ctx, commands, func(out remote.Output, err error) {
			// sh may say that it was ended.
			out.Stderr = bytes.TrimSuffix(out.Stderr, []byte("Terminated\n"))
			told = append(told, fmt.Sprintf("%s/%s/%d/%v", out.Stdout, out.Stderr, out.ExitCode, err))
		})
		return strings.Join(told, " ")
	}
	equal(t, run(t.Context(), `cd /srv; X=1; printf "$WORD"; exec true`, `printf "$PWD$X" >&2; exit 0`), "it's//0/<nil> ///0/<nil>")
	equal(t, run(t.Context(), "true", "printf no; exit 3", "touch /srv/never"), "//0/<nil> no//3/<nil>")
	equal(t, strings.HasSuffix(run(t.Context(), "kill -KILL 0", "touch /srv/never"), "/137/<nil>"), true)

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for !exists(s.Path("/srv/begun")) {
			pause()
		}
	}()
	equal(t, run(ctx, "true", "printf half; touch /srv/begun; exec sleep 600", "touch /srv/never"), "//0/<nil> half//-1/context canceled")
	equal(t, s.Sh("ls /srv"), "begun")
}

func TestOutputOutlastsItsRelays(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	for i := range 150 {
		if i == 100 {
			s.Sh("pkill -x cat -P $(pgrep -f 'read -r s' | paste -sd,) || true")
		}
		equal(t, sh(t, c, fmt.Sprint("echo ", i)), fmt.Sprintln(i))
	}
}
