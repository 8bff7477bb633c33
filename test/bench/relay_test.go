//go:build bench

package bench

import (
	"os"
	"strconv"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// TestRelay builds whole clusters behind a link of 100 Mbit/s, on which kk compresses programs either way.
func TestRelay(t *testing.T) {
	const hosts = 8
	l := harness.Up(t, 1)
	install := func(n int, distribution string) (c cost, sent float64) {
		l.Do(t, "up", strconv.Itoa(n))
		expect.NoError(t, os.RemoveAll(l.WorkDir))
		l.Do(t, "exec", "--", "tc", "qdisc", "add", "dev", "br0", "root", "tbf", "rate", "100mbit", "burst", "128k", "latency", "50ms")
		var nodes []string
		for i := range n {
			nodes = append(nodes, "node"+strconv.Itoa(i+1))
		}
		countBytes(t, l, nodes...)
		c = create(t, l, l.Config(t, sameWork+"\ndistribution: "+distribution))
		for _, node := range nodes {
			sent += received(t, l, node)
		}
		t.Logf("%d hosts, %s: %v; the workstation sent %.0f MB", n, distribution, c, sent/1e6)
		return c, sent
	}
	_, forOne := install(1, "direct")
	relayed, forAll := install(hosts, "auto")
	direct, _ := install(hosts, "direct")
	atMost(t, "bytes for eight hosts over those for one", forAll/forOne, 1.3)
	atMost(t, "the relay's time over direct's", relayed.over(direct), 0.5)
}
