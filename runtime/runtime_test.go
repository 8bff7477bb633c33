package runtime_test

import (
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/remote"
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
