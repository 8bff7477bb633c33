//go:build e2efull

package e2e

import (
	"os"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// TestPackagesWithDnfAndZypper has Debian's builds of both, on hosts that call themselves otherwise.
func TestPackagesWithDnfAndZypper(t *testing.T) {
	l := harness.Up(t, 2)
	script, err := os.ReadFile("testdata/rpm-host.sh")
	expect.NoError(t, err)
	for _, h := range []struct{ node, manager, system string }{{"node1", "dnf", "rhel"}, {"node2", "zypper", "sles"}} {
		l.Do(t, "install", h.node, h.manager, "rpm", "createrepo-c")
		_, err := l.TryRead(h.node, string(script), "sh -s "+h.system)
		expect.NoError(t, err)
	}
	run := func(packages string, flags ...string) harness.Run {
		return l.TryKK(t, append([]string{"run", "-f", l.Config(t, ""), pipelineFile(t, l, "\n    - {name: a, package: "+packages+"}")}, flags...)...)
	}
	allHave := func(want string) {
		t.Helper()
		for _, node := range l.Hosts() {
			expect.Equal(t, l.SSH(t, node, "rpm -qa --qf '%{NAME}\n' | sort | xargs"), want)
		}
	}

	run("{name: site}", "--dry-run").Expect(t, 0, "install site")
	allHave("base")
	run("{name: site}").Expect(t, 0)
	allHave("base site sitelib")
	run("{name: [site, virtual-site]}").Unchanged(t)

	absent := run("{name: nonsense}")
	absent.Expect(t, 1, "nonsense")
	expect.Equal(t, absent.Summary().Failed, 2)

	run("{name: [site, sitelib], state: absent}").Expect(t, 0, "remove site")
	allHave("base")
	run("{name: site, state: absent}").Unchanged(t)
}
