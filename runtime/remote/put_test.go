package remote_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

// large is a size that is staged on the host's disk.
const large = 1 << 20

// Each takes a different way to the host's disk.
var transfers = map[string]sshd.Options{
	"root":    {},
	"sudo":    {User: "ops"},
	"no SFTP": {User: "ops", NoSFTP: true},
}

func tryPut(ctx context.Context, c *remote.Conn, path, content string) error {
	return c.Put(ctx, remote.File{Path: path, Mode: 0o644, Size: int64(len(content)), Scope: "s"}, strings.NewReader(content))
}

func stat(t *testing.T, c *remote.Conn, q remote.Query) remote.FileInfo {
	t.Helper()
	infos, err := c.Stat(t.Context(), q)
	must(t, err)
	return infos[0]
}

func TestPutSetsModeAndOwner(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{User: "ops", Setup: "chgrp adm /srv; chmod g+s /srv"})
	c := dial(t, s.Target())
	for _, size := range []int{10, large} {
		for owner, want := range map[string]string{"": "root:root", "ops": "ops:ops", "ops:adm": "ops:adm", "4321:4322": "UNKNOWN:UNKNOWN"} {
			put(t, c, remote.File{Path: "/srv/f", Mode: fs.ModeSetuid | 0o750, Owner: owner}, noise(size))
			equal(t, s.Sh("stat -c '%a %U:%G' /srv/f"), "4750 "+want)
			info := stat(t, c, remote.Query{Path: "/srv/f"})
			equal(t, info.Owner+":"+info.Group, want)
			equal(t, info.Mode, fs.ModeSetuid|0o750)
		}
	}
}

var slowSFTP = sshd.Options{NoSFTP: true, Config: []string{"Subsystem sftp /bin/sh /opt/slow"}, Setup: `cat >/opt/slow <<'EOF'
while dd bs=64k count=1 status=none of=/tmp/packet && [ -s /tmp/packet ]; do sleep 0.2; tee -a /tmp/sent </tmp/packet; done | /usr/lib/openssh/sftp-server
EOF`}

func TestAProgramCanRunOnceItIsPut(t *testing.T) {
	t.Parallel()
	c := dial(t, sshd.Start(t, slowSFTP).Target())
	put(t, c, remote.File{Path: "/opt/program", Mode: 0o755}, "#!/bin/sh\necho runs\nexit\n"+strings.Repeat("#", 260<<10))
	equal(t, sh(t, c, "/opt/program"), "runs\n")
}

func TestPutWaitsForSlowSFTP(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, slowSFTP)
	c := dial(t, s.Target())
	for _, text := range []string{"first", "other", "", noise(4096), noise(4097), "last one"} {
		put(t, c, remote.File{Path: "/srv/f"}, text)
		equal(t, read(t, s.Path("/srv/f")), text)
	}
	equal(t, s.Sh("grep -ac 'last one' /tmp/sent"), "1")
}

func TestPathsStayText(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	for _, name := range []string{"$(touch x) `y`", ` *?[a]\n\c `, "-rf", `'"`, "密\xff\x81\t", strings.Repeat("n", 255)} {
		path := "/opt/" + name + "/" + name
		put(t, c, remote.File{Path: path, Scope: name}, name)
		equal(t, read(t, s.Path(path)), name)
		equal(t, stat(t, c, remote.Query{Path: path}).Scope, name)
		equal(t, installed(t, c, name), path)
		must(t, c.Uninstall(t.Context(), name))
		equal(t, s.Sh("ls -A /opt"), "")
	}
}

func TestFailedPutChangesNothing(t *testing.T) {
	t.Parallel()
	for name, o := range transfers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o.Setup = "echo old >/srv/f; mkdir /srv/dir; mkfifo /tmp/pipe"
			s := sshd.Start(t, o)
			c := dial(t, s.Target())
			for _, size := range []int64{10, large} {
				data := func(n int64) io.Reader { return strings.NewReader(noise(int(n))) }
				try := func(path, owner string, r io.Reader) error {
					return c.Put(t.Context(), remote.File{Path: path, Owner: owner, Size: size, Scope: "s"}, r)
				}
				fails(t, try("/srv/f", "", data(size-1)), "/srv/f", "the source ended after")
				fails(t, try("/srv/f", "", data(size+1)), "more than the expected")
				is(t, try("/srv/f", "", io.MultiReader(data(size/2), iotest.ErrReader(io.ErrUnexpectedEOF))), io.ErrUnexpectedEOF)
				fails(t, try("/srv/new/f", "nobody-here", data(size)), "nobody-here")
				fails(t, try("/srv/dir", "", data(size)), "it is a folder")
				fails(t, try("/tmp/pipe", "", data(size)), "pipe or socket")
				fails(t, try("/srv/f/below", "", data(size)), "/srv/f")
				fails(t, try("/usr/f", "", data(size)), "Read-only file system")
				fails(t, try("srv/f", "", data(size)), "not absolute")
				fails(t, try("/srv/a\nb", "", data(size)), "line break")
			}
			equal(t, s.Sh("cat /srv/f; ls -A /srv; ls -A /srv/dir; ls -A /var/tmp"), "old\ndir\nf")
			equal(t, installed(t, c, "s"), "")
			put(t, c, remote.File{Path: "/srv/f"}, "new")
			equal(t, read(t, s.Path("/srv/f")), "new")
		})
	}
}

func TestFullDiskKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	for name, o := range transfers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The target's disk; then that of the record, which must hold a copy of the old file.
			for _, disk := range []string{"/srv", "/var/lib"} {
				o.Setup = "mount -t tmpfs -o size=64k,mode=755 tmpfs " + disk + "; echo old >/srv/f; cat /dev/zero >" + disk + "/fill 2>&- || true"
				s := sshd.Start(t, o)
				c := dial(t, s.Target())
				for _, size := range []int{100 << 10, large} {
					fails(t, lower(tryPut(t.Context(), c, "/srv/f", noise(size))), "/srv/f", "no space")
					equal(t, s.Sh("cat /srv/f; ls -A /srv | grep -v fill; ls -A /var/tmp"), "old\nf")
				}
				s.Sh("rm " + disk + "/fill")
				must(t, tryPut(t.Context(), c, "/srv/f", "new"))
				must(t, c.Uninstall(t.Context(), "s"))
				equal(t, read(t, s.Path("/srv/f")), "old\n")
			}
		})
	}
}

// stalled returns size bytes of which the second half comes only after halfway has returned.
func stalled(size int, halfway func()) io.Reader {
	data := noise(size)
	return io.MultiReader(strings.NewReader(data[:size/2]), readerFunc(func([]byte) (int, error) {
		halfway()
		return 0, io.EOF
	}), strings.NewReader(data[size/2:]))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestInterruptedPutKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	for name, o := range transfers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o.Setup = "echo old >/srv/f"
			s := sshd.Start(t, o)
			relay := s.Relay(0)
			c := dial(t, relay.Target())
			f := remote.File{Path: "/srv/f", Size: 4 * large}
			const state = "cat /srv/f; ls -A /srv; ls -A /var/tmp"

			ctx, cancel := context.WithCancel(t.Context())
			is(t, c.Put(ctx, f, stalled(4*large, cancel)), context.Canceled)
			eventually(t, "only the old file is left", func() bool { return s.Sh(state) == "old\nf" })

			is(t, c.Put(t.Context(), f, stalled(4*large, relay.Cut)), remote.ErrLost)
			eventually(t, "only the old file is left", func() bool { return s.Sh(state) == "old\nf" })

			must(t, c.Put(t.Context(), f, stalled(4*large, func() {})))
			equal(t, digest(read(t, s.Path("/srv/f"))), digest(noise(4*large)))
		})
	}
}

func TestNextRunSweepsAfterAPowerCut(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	halfway, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		done <- c.Put(t.Context(), remote.File{Path: "/srv/f", Size: large}, stalled(large, func() { close(halfway); <-resume }))
	}()
	<-halfway
	// The shell gets no chance to clean up, and /run is empty after a boot.
	s.Sh(`kill -KILL "-$(cat /run/kubekeel-*.1/group)"; rm -r /run/kubekeel-*`)
	close(resume)
	is(t, <-done, remote.ErrLost)
	equal(t, s.Sh("ls -A /srv | cut -c-10"), ".kubekeel-")

	put(t, dial(t, s.Target()), remote.File{Path: "/opt/other"}, "x")
	equal(t, s.Sh("ls -A /srv"), "")
}

func TestStat(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: `cd /srv; printf text >f; : >empty; ln -s f link; ln -s gone dangling; mkfifo pipe; head -c 300000 /dev/zero >big`})
	c := dial(t, s.Target())
	ask := func(name, wanted string) remote.FileInfo {
		return stat(t, c, remote.Query{Path: "/srv/" + name, SHA256: wanted, Content: true})
	}
	equal(t, ask("absent", "").Exists, false)
	equal(t, ask("dangling", "").Exists, false)
	equal(t, ask("", "").Mode, fs.ModeDir|0o755)
	equal(t, ask("pipe", "").Mode.Type(), fs.ModeNamedPipe)
	equal(t, string(ask("link", "").Content), "text")
	equal(t, ask("empty", "").Content != nil, true)
	equal(t, ask("f", digest("text")).Content == nil, true)
	big := ask("big", "")
	equal(t, big.Content == nil, true)
	equal(t, big.Size, 300000)
	equal(t, big.SHA256, digest(string(make([]byte, 300000))))
	equal(t, s.Sh("ls /var/lib"), "")
}

func TestStatHashesOnlyWhatWasTouched(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: `
		rm -f /usr/local/bin/sha256sum
		printf '#!/bin/sh\necho hashed >>/tmp/hashes; exec /usr/bin/sha256sum "$@"\n' >/usr/local/bin/sha256sum
		chmod +x /usr/local/bin/sha256sum; : >/tmp/hashes`})
	c := dial(t, s.Target())
	put(t, c, remote.File{Path: "/srv/f"}, "one")
	equal(t, stat(t, c, remote.Query{Path: "/srv/f"}).SHA256, digest("one"))
	must(t, c.Put(t.Context(), remote.File{Path: "/srv/f", Size: 3, SHA256: strings.ToUpper(digest("one"))}, strings.NewReader("one")))
	equal(t, stat(t, c, remote.Query{Path: "/srv/f"}).SHA256, digest("one"))
	equal(t, read(t, s.Path("/tmp/hashes")), "")

	// Only ctime gives this edit away.
	s.Sh("cp -p /srv/f /tmp/before; sleep 0.02; printf two >/srv/f; touch -r /tmp/before /srv/f")
	equal(t, stat(t, c, remote.Query{Path: "/srv/f"}).SHA256, digest("two"))
	equal(t, read(t, s.Path("/tmp/hashes")), "hashed\n")
}

func TestPutCompressesOnASlowLink(t *testing.T) {
	t.Parallel()
	content := strings.Repeat(noise(1000), 48<<10)
	for name, c := range map[string]struct {
		options    sshd.Options
		compresses bool
	}{
		"sudo":    {sshd.Options{User: "ops"}, true},
		"no SFTP": {sshd.Options{NoSFTP: true}, true},
		"no gzip": {sshd.Options{Setup: "mount --bind /dev/null /usr/bin/gzip"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, c.options)
			// SSH keeps 2 MiB in flight, so this carries at most 10 MB a second.
			relay := s.Relay(200 * time.Millisecond)
			must(t, tryPut(t.Context(), dial(t, relay.Target()), "/srv/f", content))
			equal(t, s.Sh("sha256sum </srv/f"), digest(content)+"  -")
			sent, _ := relay.Bytes()
			equal(t, sent < int64(len(content))/2, c.compresses)
		})
	}
}

// Without -d, uutils' sync waits for every file system of the host.
func TestOnlyTheWrittenFilesAreSynced(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: `
		strace -f -qq -e trace=execve -e signal=none -s 1000 -o /mnt/execs -p 1 &
		while grep -q 'TracerPid:.0' /proc/1/status; do kill -0 $!; sleep 0.01; done`})
	c := dial(t, s.Target())
	sh(t, c, "echo old >/srv/f")
	put(t, c, remote.File{Path: "/srv/f", Scope: "s"}, "new")
	sh(t, c, "/bin/true the-end")
	eventually(t, "strace has caught up", func() bool { return strings.Contains(read(t, s.Path("/mnt/execs")), "the-end") })
	seen := read(t, s.Path("/mnt/execs"))
	if all, ofFiles := strings.Count(seen, `["sync"`), strings.Count(seen, `["sync", "-d"`); all == 0 || ofFiles != all {
		t.Errorf("%d of %d calls of sync have -d", ofFiles, all)
	}
}

// BusyBox's stat gives whole seconds, in which the edit falls.
func TestAQuickEditIsSeenWithBusyBox(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{Setup: "test -x /bin/busybox; ln -sf /bin/busybox /usr/local/bin/stat"})
	c := dial(t, s.Target())
	for range 3 {
		put(t, c, remote.File{Path: "/srv/f"}, "one")
		s.Sh("printf two >/srv/f")
		equal(t, stat(t, c, remote.Query{Path: "/srv/f"}).SHA256, digest("two"))
	}
}

func TestASecretFileIsKnownAsOneAndCanBeRead(t *testing.T) {
	t.Parallel()
	c := dial(t, sshd.Start(t, sshd.Options{}).Target())
	look := remote.Query{Path: "/srv/f", Content: true}
	put(t, c, remote.File{Path: look.Path, Secret: true}, "hunter2")
	equal(t, stat(t, c, look).Secret, true)
	equal(t, string(stat(t, c, look).Content), "hunter2")
	put(t, c, remote.File{Path: look.Path}, "open")
	equal(t, stat(t, c, look).Secret, false)
}

func TestARecordThatLacksAFolderIsMended(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	c := dial(t, s.Target())
	put(t, c, remote.File{Path: "/srv/first"}, "x")
	for _, folder := range []string{"tmp", "files", "digests", "originals", "marks"} {
		s.Sh("rm -r /var/lib/kubekeel/" + folder + "; echo old >/srv/" + folder)
		must(t, tryPut(t.Context(), c, "/srv/"+folder, "new"))
		must(t, c.SetMark(t.Context(), "s", "name", folder))
	}
}

func TestManyFiles(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{"dash": "", "bash": "mount --bind /bin/bash /bin/dash"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, sshd.Options{User: "ops", Setup: setup + "\nmkdir /opt/small; mount -t tmpfs -o size=16k tmpfs /opt/small"})
			c := dial(t, s.Target())
			var files []remote.SmallFile
			var queries []remote.Query
			names := []string{"plain", "-n", `a b'"$(x)`, `back\slash`, "*", "é|x", "cr\r"}
			for i := range 600 {
				path := fmt.Sprintf("/srv/%d/%s%d", i%3, names[i%len(names)], i)
				files = append(files, remote.SmallFile{Path: path, Mode: 0o600 | fs.FileMode(i%2)*0o100, Owner: "ops", Content: []byte("-%s\\1" + noise(i))[:i]})
				queries = append(queries, remote.Query{Path: path, Content: i%50 == 0}, remote.Query{Path: path + "-absent"})
			}
			must(t, c.PutMany(t.Context(), files...))
			infos, err := c.Stat(t.Context(), queries...)
			must(t, err)
			for i, f := range files {
				equal(t, read(t, s.Path(f.Path)), string(f.Content))
				got := infos[2*i]
				equal(t, fmt.Sprint(got.SHA256, got.Mode, got.Owner, got.Group, got.Size), fmt.Sprint(digest(string(f.Content)), f.Mode, "ops", "ops", i))
				equal(t, got.Content != nil, i%50 == 0)
				equal(t, infos[2*i+1].Exists, false)
			}

			s.Sh("echo old >/opt/small/a")
			fails(t, c.PutMany(t.Context(), remote.SmallFile{Path: "/opt/small/a", Content: []byte(noise(50000))}), "/opt/small/a", "no space")
			equal(t, s.Sh("cat /opt/small/a; find /srv /opt -name '.kubekeel*'"), "old")
		})
	}
}
