package remote_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func installed(t *testing.T, c *remote.Conn, scope string) string {
	t.Helper()
	paths, err := c.Installed(t.Context(), scope)
	must(t, err)
	return strings.Join(paths, "|")
}

func mark(t *testing.T, c *remote.Conn, name string) string {
	t.Helper()
	value, err := c.Mark(t.Context(), name)
	must(t, err)
	return value
}

func TestUninstallTakesBackExactlyItsScope(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Setup: `
		echo theirs >/srv/conf; chown ops /srv/conf; chmod 604 /srv/conf; ln -s conf /srv/link; mkdir /srv/empty`})
	c := dial(t, s.Target())
	for _, path := range []string{"/srv/conf", "/srv/conf", "/srv/link", "/srv/empty/f", "/opt/a/b/f", "/opt/used/f"} {
		put(t, c, remote.File{Path: path, Mode: 0o644, Scope: "one"}, "ours")
	}
	put(t, c, remote.File{Path: "/opt/a/other", Mode: 0o644, Scope: "two"}, "other")
	must(t, c.SetMark(t.Context(), "one", "m1", "1"))
	must(t, c.SetMark(t.Context(), "two", "m2", "2"))
	s.Sh("echo data >/opt/used/data")
	must(t, c.Close())

	c = dial(t, s.Target())
	equal(t, installed(t, c, "one"), "/opt/a/b/f|/opt/used/f|/srv/conf|/srv/empty/f|/srv/link")
	must(t, c.Uninstall(t.Context(), "one"))
	equal(t, s.Sh(`find /opt /srv -mindepth 1 | sort | xargs`), "/opt/a /opt/a/other /opt/used /opt/used/data /srv/conf /srv/empty /srv/link")
	equal(t, s.Sh(`cat /srv/conf; stat -c '%a %U' /srv/conf; readlink /srv/link`), "theirs\n604 ops\nconf")
	equal(t, installed(t, c, "one")+mark(t, c, "m1"), "")
	equal(t, installed(t, c, "two")+mark(t, c, "m2"), "/opt/a/other2")

	must(t, c.Uninstall(t.Context(), "two"))
	must(t, c.Uninstall(t.Context(), "two"))
	equal(t, s.Sh(`ls /opt /var/lib | xargs`), "/opt: used /var/lib:")
}

func TestAnAdoptedFileGoesWithItsScope(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: `echo theirs | tee /srv/a /srv/b >/srv/c`})
	c := dial(t, s.Target())
	put(t, c, remote.File{Path: "/srv/c", Mode: 0o644, Scope: "two"}, "ours")
	must(t, c.Adopt(t.Context(), "one", "/srv/a", "/srv/b", "/srv/c", "/srv/absent"))
	equal(t, installed(t, c, "one"), "/srv/a|/srv/b")
	put(t, c, remote.File{Path: "/srv/b", Mode: 0o644, Scope: "one"}, "ours")
	must(t, c.Uninstall(t.Context(), "one"))
	equal(t, s.Sh(`ls /srv`), "c")
}

func TestRemoveLeavesWhatIsNotRecorded(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: "echo 1 >/srv/replaced; echo 2 >/srv/foreign"})
	c := dial(t, s.Target())
	put(t, c, remote.File{Path: "/srv/replaced", Scope: "s"}, "ours")
	put(t, c, remote.File{Path: "/srv/new", Scope: "s"}, "ours")
	for range 2 {
		must(t, c.Remove(t.Context(), "/srv/replaced", "/srv/new", "/srv/foreign"))
		equal(t, s.Sh("cd /srv; grep . *"), "foreign:2\nreplaced:1")
	}
}

// A file without a scope is the user's, so a scope that takes it over must put it back.
func TestScopeKeepsAFileThatHadNone(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	put(t, c, remote.File{Path: "/srv/conf"}, "the user's")
	fails(t, c.Uninstall(t.Context(), ""), "name the scope")
	put(t, c, remote.File{Path: "/srv/conf", Scope: "s"}, "ours")
	must(t, c.Uninstall(t.Context(), "s"))
	equal(t, read(t, s.Path("/srv/conf")), "the user's")
}

func TestMarks(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	const name = "../a name\n$(x)"
	equal(t, mark(t, c, name), "")
	for _, value := range []string{"one", " two\nlines\x00\xff\\ ", ""} {
		must(t, c.SetMark(t.Context(), "s", name, value))
		equal(t, mark(t, c, name), value)
	}
	equal(t, s.Sh("ls /var/lib"), "")
}

// This is the layout that docs/host-record.md promises.
func TestRecordFormat(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: "printf old >/srv/conf"})
	c := dial(t, s.Target())
	put(t, c, remote.File{Path: "/srv/conf", Scope: "web"}, "new")
	put(t, c, remote.File{Path: "/opt/site/index"}, "hello")
	must(t, c.SetMark(t.Context(), "web", "started", "yes\n"))
	must(t, c.Close())

	key := func(name string) string { return digest(name)[:32] }
	want := map[string]string{
		"format":                            "1\n",
		"files/" + key("/srv/conf"):         "web\n/srv/conf\n",
		"files/" + key("/opt/site/index"):   "\n/opt/site/index\n",
		"digests/" + key("/srv/conf"):       digest("new") + s.Sh(`stat -c ' %s %i %.9Y %.9Z' /srv/conf`) + "\n",
		"digests/" + key("/opt/site/index"): digest("hello") + s.Sh(`stat -c ' %s %i %.9Y %.9Z' /opt/site/index`) + "\n",
		"originals/" + key("/srv/conf"):     "old",
		"marks/" + key("started"):           "web\n\"started\"\n\"yes\\n\"\n",
		"folders/opt/site/.kubekeel-made":   "",
	}
	for name, text := range want {
		equal(t, read(t, s.Path("/var/lib/kubekeel/"+name)), text)
	}
	equal(t, s.Sh("cd /var/lib/kubekeel; stat -c %a .; find . -type f | wc -l"), fmt.Sprint("700\n", len(want)))
}

func TestNewerRecordIsRefused(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c, ctx := dial(t, s.Target()), t.Context()
	put(t, c, remote.File{Path: "/srv/f", Scope: "s"}, "kept")
	s.Sh("echo 2 >/var/lib/kubekeel/format")
	const snapshot = "find /srv /var/lib -type f -exec sha256sum {} + | sort"
	before := s.Sh(snapshot)

	_, statErr := c.Stat(ctx, remote.Query{Path: "/srv/f"})
	_, listErr := c.Installed(ctx, "s")
	_, markErr := c.Mark(ctx, "m")
	for _, err := range []error{
		statErr, listErr, markErr, tryPut(ctx, c, "/srv/f", "new"), tryPut(ctx, c, "/srv/f", noise(large)),
		c.Uninstall(ctx, "s"), c.Remove(ctx, "/srv/f"), c.SetMark(ctx, "s", "m", "1"), c.SetMark(ctx, "s", "m", ""),
	} {
		fails(t, err, `has format "2"`, "A newer kk wrote it")
		var permanent interface{ Permanent() bool }
		equal(t, errors.As(err, &permanent) && permanent.Permanent(), true)
	}
	equal(t, s.Sh(snapshot), before)
}
