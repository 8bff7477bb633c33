package hostos

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestHostsBlock(t *testing.T) {
	s := scene.New(t, "dns: {nodeEtcHosts: 203.0.113.9 files.example}").Undecided()
	golden.Check(t, "hosts.txt", []byte(hostsBlock(s, progress.New(s), s.Hosts[1])))
}

func TestReplaceBlock(t *testing.T) {
	const hosts block = "hosts"
	const blockBegin, blockEnd = "# kubekeel hosts BEGIN", "# kubekeel hosts END"
	const begin, end = blockBegin + "\n", blockEnd + "\n"
	for name, tc := range map[string]struct{ text, block, want string }{
		"added first":           {"a\nb", "x\n", begin + "x\n" + end + "a\nb"},
		"replaced in place":     {"a\n" + begin + "old\n" + end + "b\n", "x\n", "a\n" + begin + "x\n" + end + "b\n"},
		"two become one":        {begin + end + "a\n" + begin + "old\n" + end, "x\n", begin + "x\n" + end + "a\n"},
		"removed":               {begin + "x\n" + end + "a\nb", "", "a\nb"},
		"absent, and unwanted":  {"a\r\n", "", "a\r\n"},
		"saved with CRLF since": {blockBegin + "\r\nold\r\n" + blockEnd + "\r\na\r\n", "", "a\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := hosts.replace("/etc/hosts", tc.text, tc.block)
			expect.NoError(t, err)
			expect.Equal(t, got, tc.want)
			again, err := hosts.replace("/etc/hosts", got, tc.block)
			expect.NoError(t, err)
			expect.Equal(t, again, got)
		})
	}
	_, err := hosts.replace("/etc/hosts", begin+"x\nsomeone's line\n", "x\n")
	expect.Error(t, err, "and no", blockEnd)
}

func TestSwapLines(t *testing.T) {
	const before = "UUID=1 / ext4 defaults 0 1\n/swap.img\tnone\tswap\tsw 0 0\n# /old none swap sw 0 0\n/dev/x /swap ext4 defaults 0 2"
	off, err := fstab(disableSwapLine).Change(before)
	expect.NoError(t, err)
	expect.Equal(t, off, "UUID=1 / ext4 defaults 0 1\n#kubekeel /swap.img\tnone\tswap\tsw 0 0\n# /old none swap sw 0 0\n/dev/x /swap ext4 defaults 0 2")
	again, _ := fstab(disableSwapLine).Change(off)
	expect.Equal(t, again, off)
	on, _ := fstab(enableLine).Change(off)
	expect.Equal(t, on, before)
}

func TestCloudInitsTemplate(t *testing.T) {
	const own = "## template:jinja\n127.0.1.1 {{fqdn}}\n"
	edited, err := withHostsBlock("t", own, "203.0.113.9 db # {{ not a template }}\n")
	expect.NoError(t, err)
	expect.Equal(t, edited, "## template:jinja\n# kubekeel hosts BEGIN\n203.0.113.9 db # {{ '{' }}{{ '{' }} not a template }}\n# kubekeel hosts END\n127.0.1.1 {{fqdn}}\n")
	back, err := withHostsBlock("t", edited, "")
	expect.NoError(t, err)
	expect.Equal(t, back, own)
}

func TestOnlyContrarySysctlsAreDisabled(t *testing.T) {
	const own = "net.ipv4.ip_forward=0\n-net/ipv4/conf/all/forwarding = 0\r\nnet.ipv4.ip_forward = 1\n#net.ipv4.ip_forward=0\nvm.swappiness=0"
	edited := mapLines(own, disableContrary([]string{"net.ipv4.ip_forward"}))
	expect.Equal(t, edited, disabled+strings.Replace(own, "\n-", "\n"+disabled+"-", 1))
	expect.Equal(t, mapLines(edited, enableLine), own)
}

func TestKubeKeysBlock(t *testing.T) {
	const theirs = "127.0.0.1 localhost\n# kubekey hosts BEGIN\n203.0.113.1  a.site a\n# kubekey hosts END\n"
	expect.Equal(t, resolvesAll(theirs, "203.0.113.1 a.cluster.local a\n"), true)
	expect.Equal(t, resolvesAll(theirs, "203.0.113.2 a.cluster.local a\n"), false)
	text, err := editHosts("203.0.113.1 a\n", true).Change(theirs)
	expect.NoError(t, err)
	expect.Equal(t, text, "# kubekeel hosts BEGIN\n203.0.113.1 a\n# kubekeel hosts END\n127.0.0.1 localhost\n")
}
