package hostos

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestFamilyOf(t *testing.T) {
	// Each is ID and then ID_LIKE.
	for ids, want := range map[string]Family{
		"debian": Debian, "ubuntu debian": Debian, "linuxmint ubuntu debian": Debian, "kylin debian": Debian,
		"rhel fedora": RHEL, "rocky rhel centos fedora": RHEL, "amzn fedora": RHEL, "openEuler": RHEL, "kylin": RHEL,
		"sles suse": SUSE, "opensuse-leap suse opensuse": SUSE,
		"alpine": "",
	} {
		words := strings.Fields(ids)
		if got := FamilyOf(runtime.Facts{OS: words[0], OSLike: words[1:]}); got != want {
			t.Errorf("%s is of the family %q, want %q", ids, got, want)
		}
	}
}

func TestChronyConf(t *testing.T) {
	const before = "pool 2.debian.pool.ntp.org iburst\n#server old.example\nsourcedir /etc/chrony/sources.d\ndriftfile /var/lib/chrony/chrony.drift\n"
	var all string
	for _, servers := range []string{"[node1]", "[Node1, time.example]"} {
		c := golden.Cluster(t, "system: {ntpServers: "+servers+"}")
		for _, h := range c.Hosts[:2] {
			k := clockFor(c, h, Traits{})
			text, err := k.chronyConf(before)
			expect.NoError(t, err)
			all += fmt.Sprintf("==> %s with %s\n%s", h.Name, servers, text)
			again, _ := k.chronyConf(text)
			expect.Equal(t, again, text)
			undone, _ := clock{}.chronyConf(text)
			expect.Equal(t, undone, before)
		}
	}
	golden.Check(t, "chrony.txt", []byte(all))
}

func TestFirewallCommands(t *testing.T) {
	s := scene.New(t, "").Undecided()
	var all string
	for _, product := range []string{"firewalld", "ufw"} {
		for _, add := range []bool{true, false} {
			for _, command := range firewalls[product].commands(add, openingFor(s, s.Hosts[0], product).rules) {
				all += remote.Quote(command...) + "\n"
			}
		}
	}
	golden.Check(t, "firewall.txt", []byte(all))
}

func TestSELinuxLines(t *testing.T) {
	const before = "# SELINUX=enforcing is the default\nSELINUX=\"enforcing\"\nSELINUXTYPE=targeted\n"
	relaxed := mapLines(before, relaxLine)
	expect.Equal(t, relaxed, "# SELINUX=enforcing is the default\nSELINUX=permissive\n#kubekeel SELINUX=\"enforcing\"\nSELINUXTYPE=targeted\n")
	expect.Equal(t, mapLines(relaxed, relaxLine), relaxed)
	expect.Equal(t, unrelax(relaxed), before)
	expect.Equal(t, unrelax("SELINUX=permissive\n"), "SELINUX=permissive\n")
}

func TestAFirewallFiltersServicesOnlyUnderIPVS(t *testing.T) {
	s := scene.New(t, "").Undecided()
	for mode, want := range map[config.ProxyMode]bool{config.ProxyIPVS: true, config.ProxyIPTables: false} {
		s.ProxyMode = mode
		expect.Equal(t, openingFor(s, s.Hosts[1], "firewalld").filtersServices, want)
	}
}
