package pipeline_test

import (
	"context"
	"testing"
	"text/template"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestDryRunThenRunThenNothingToDo(t *testing.T) {
	t.Parallel()
	f := fleet.Start(t, 2, sshd.Options{User: "ops", Setup: "echo old >/etc/site.conf"})
	conf := template.Must(template.New("conf").Parse("name={{ . }}\n"))
	site := module("site",
		task.RemoteTask{Name: "folder", Action: action.Command{Args: []string{"mkdir", "/srv/site"}, Creates: "/srv/site"}},
		task.RemoteTask{Name: "conf", Action: action.For(func(h *runtime.Host) action.Template {
			return action.Template{Template: conf, Data: h.Facts.Hostname, Dest: "/etc/site.conf", Mode: 0o640}
		})},
		task.RemoteTask{Name: "page", Hosts: task.Role("worker"), Action: action.Copy{Source: action.Bytes([]byte("hi\n")), Dest: "/srv/site/index", Owner: "ops"}},
		task.RemoteTask{Name: "wait", Hosts: task.Host("node1"), Action: action.Wait{For: "the folder", Until: func(ctx context.Context, h *runtime.Host) error {
			_, err := h.Run(ctx, remote.Command{Script: "test -d /srv/site"})
			return err
		}}},
	)
	rt := f.Runtime()
	const changes = "conf@node1=changed conf@node2=changed folder@node1=changed folder@node2=changed page@node2=changed"

	dry := run(t.Context(), rt, pipeline.Options{DryRun: true}, site)
	expect.NoError(t, dry.err)
	expect.Equal(t, dry.statuses(), changes+" wait@node1=skipped")
	expect.Contains(t, dry.diffs(), "$ mkdir /srv/site\n", "@@ -1 +1 @@\n-old\n+name=node2\n", "/etc/site.conf: mode -rw-r--r-- -> -rw-r-----", "+hi\n")
	expect.Equal(t, f.Servers[1].Sh("cat /etc/site.conf; ls -A /srv; test ! -e /var/lib/kubekeel; test ! -e /run/kubekeel.lock"), "old")

	first := run(t.Context(), rt, pipeline.Options{}, site)
	expect.NoError(t, first.err)
	expect.Equal(t, first.statuses(), changes+" wait@node1=ok")
	expect.Equal(t, f.Read("/etc/site.conf"), "name=node1|name=node2")
	expect.Equal(t, f.Servers[1].Sh("stat -c '%a %U' /etc/site.conf /srv/site/index"), "640 root\n644 ops")
	expect.NoError(t, rt.Close())

	second := run(t.Context(), f.Runtime(), pipeline.Options{}, site)
	expect.NoError(t, second.err)
	expect.Equal(t, [2]int{second.OK, second.Changed}, [2]int{6, 0})
}

func TestExample(t *testing.T) {
	f := fleet.Start(t, 2, sshd.Options{})
	f.Enter(t)
	Example()
	expect.Equal(t, f.Read("/srv/greeting"), "-|This is node2.")
}
