package runtime_test

import (
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fleet"
	"github.com/kubekeel/kubekeel/test/sshd"
)

func TestConnectReadsFacts(t *testing.T) {
	f := fleet.Start(t, 1, sshd.Options{Setup: `rm /etc/os-release; printf 'ID="rocky"\nVERSION_ID="9.4"\nID_LIKE="rhel fedora"\n' >/etc/os-release`})
	rt := f.Runtime()
	h := rt.Role("master")[0]
	expect.Equal(t, h.Conn(), nil)
	expect.NoError(t, h.Connect(t.Context()))
	facts := h.Facts
	expect.Equal(t, strings.Join(append([]string{facts.Hostname, facts.Arch, facts.Kernel, facts.OS, facts.OSVersion}, facts.OSLike...), " "),
		"node1 "+goruntime.GOARCH+" "+f.Servers[0].Sh("uname -r")+" rocky 9.4 rhel fedora")
	expect.Equal(t, facts.CPUs > 0 && facts.Memory > 100<<20, true)

	// Only whole lines are shown: half a secret would pass the mask.
	_, err := h.Run(t.Context(), remote.Command{Script: `yes x | head -c 100000 | tr -d '\n'; echo; echo last; exit 2`})
	expect.Error(t, err, "exit status 2\n  $ yes", "exit 2\n  | last")

	expect.NoError(t, rt.Close())
	expect.Equal(t, h.Conn(), nil)
}

func TestExample(t *testing.T) {
	f := fleet.Start(t, 1, sshd.Options{})
	f.Enter(t)
	Example()
	expect.Equal(t, f.Read("/srv/note"), "it's node1")
}

func TestASecretAcrossACutStaysHidden(t *testing.T) {
	rt := fleet.Start(t, 1, sshd.Options{}).Runtime()
	h := rt.Host("node1")
	expect.NoError(t, h.Connect(t.Context()))
	rt.Secrets().Add(secret.New("HUNTERS-PASSWORD"))
	// One lies across the end of the head, one across the start of the tail, and one across the start of an error's excerpt.
	const script = `fill() { head -c "$1" /dev/zero | tr '\0' .; printf %s "$2"; }
fill $((8 * 1024 * 1024 - 8)) "$PW"; fill 100000 "$PW"; fill $((56 * 1024 - 16)) "$PW"; fill $((8 * 1024 - 8)); exit 1`
	out, err := h.Run(t.Context(), remote.Command{Script: script, Env: []string{"PW=HUNTERS-PASSWORD"}})
	expect.Equal(t, out.Truncated, true)
	expect.Equal(t, strings.Trim(string(out.Stdout), ".*"), "")
	expect.Lacks(t, err.Error(), "WORD")

	_, err = h.Run(t.Context(), remote.Command{Script: `printf "$PW"; head -c 8184 /dev/zero | tr '\0' .; exit 1`, Env: []string{"PW=HUNTERS-PASSWORD"}})
	expect.Lacks(t, err.Error(), "WORD")
}
