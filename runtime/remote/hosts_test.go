package remote_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/sshd"
)

const oddPassword = `p$a&s*s! '"\ %s ` + "`x` é\t密 "

func noise(size int) string {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}

func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// leftovers lists what kk has left on a host, apart from the lock file.
func leftovers(s *sshd.Server) string {
	return s.Sh(`find /run /dev/shm /tmp /var /opt /srv /etc -name '*kubekeel*' ! -name kubekeel.lock 2>/dev/null || true`)
}

// Each kind of host gets the same work, and is clean afterwards.
func TestKindsOfHost(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]sshd.Options{
		"root":               {},
		"sudo":               {User: "ops"},
		"sudo with password": {User: "ops", Password: oddPassword, Sudo: sshd.SudoPassword},
		"translated prompt": {User: "ops", Password: "pw", Sudo: sshd.SudoPassword,
			Setup: `echo 'Defaults passprompt="密码：", lecture=always, fqdn' >>/etc/sudoers; : >/etc/resolv.conf; echo 'hosts: files' >/etc/nsswitch.conf`},
		"fish":           {User: "ops", Shell: "/usr/bin/fish"},
		"tcsh":           {User: "ops", Shell: "/usr/bin/tcsh"},
		"zsh":            {User: "ops", Shell: "/usr/bin/zsh"},
		"dash":           {User: "ops", Shell: "/bin/dash"},
		"root with fish": {Shell: "/usr/bin/fish"},
		"sudo logs all":  {User: "ops", Password: "pw", Sudo: sshd.SudoPassword, Setup: `echo 'Defaults log_input, log_output, iolog_dir=/mnt/io' >>/etc/sudoers`},
		"exported names": {Config: []string{"SetEnv s=1 token=1 name=1 dir=1 path=1 IFS=x CDPATH=/tmp"}},
		"MaxSessions 2":  {Config: []string{"MaxSessions 2"}},
		"rekeying":       {Config: []string{"RekeyLimit 64K"}},
		"sh is bash":     {User: "ops", Setup: "mount --bind /bin/bash /bin/dash"},
		"noisy start-up files": {User: "ops", Shell: "/bin/bash",
			Setup: `echo 'echo Welcome; printf "no newline"; echo oops >&2' >/home/ops/.bashrc`},
		"umask 077":     {User: "ops", Shell: "/bin/bash", Setup: `echo 'umask 077' >/home/ops/.bashrc; echo 'Defaults umask=077' >>/etc/sudoers`},
		"noexec":        {User: "ops", Setup: `for d in /tmp /run /var /dev/shm; do mount -o remount,bind,noexec $d; done`},
		"no SFTP":       {User: "ops", NoSFTP: true},
		"SFTP missing":  {NoSFTP: true, Config: []string{"Subsystem sftp /no/such/server"}},
		"SFTP readonly": {NoSFTP: true, Config: []string{"Subsystem sftp internal-sftp -R"}},
		"MaxSessions 1": {User: "ops", Config: []string{"MaxSessions 1"}},
		"IPv6":          {Address: "::1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, o)
			c := dial(t, s.Target())
			must(t, c.Lock(t.Context(), "test"))

			out, err := c.Run(t.Context(), remote.Command{Script: `umask; pwd; echo "$LC_ALL $HOME"; cat; echo e >/dev/stderr; exit 3`, Stdin: strings.NewReader("in")})
			must(t, err)
			equal(t, fmt.Sprintf("%s|%s|%d", out.Stdout, out.Stderr, out.ExitCode), "0022\n/\nC /root\nin|e\n|3")
			out, err = c.Run(t.Context(), remote.Command{Script: `id -un >/dev/stdout`, AsUser: true})
			must(t, err)
			equal(t, string(out.Stdout), s.User+"\n")

			var all sync.WaitGroup
			for i, size := range []int{0, 100, 200 << 10, 1 << 20} {
				all.Go(func() {
					path, content := fmt.Sprintf("/opt/a b/c'/%d", i), noise(size)
					if err := c.Put(t.Context(), remote.File{Path: path, Mode: 0o640, Size: int64(size), Scope: "s"}, strings.NewReader(content)); err != nil {
						t.Error(err)
					}
				})
			}
			all.Wait()
			equal(t, s.Sh(`cd /opt/a*/c*; stat -c '%n %a %U:%G %s' . *; sha256sum <3`),
				". 755 root:root 120\n0 640 root:root 0\n1 640 root:root 100\n2 640 root:root 204800\n3 640 root:root 1048576\n"+digest(noise(1<<20))+"  -")
			infos, err := c.Stat(t.Context(), remote.Query{Path: "/opt/a b/c'/1", Content: true})
			must(t, err)
			equal(t, string(infos[0].Content), noise(100))
			equal(t, infos[0].SHA256, digest(noise(100)))

			must(t, c.Uninstall(t.Context(), "s"))
			must(t, c.Close())
			equal(t, s.Sh("ls -A /opt"), "")
			eventually(t, "the host is clean", func() bool { return leftovers(s) == "" })
		})
	}
}
