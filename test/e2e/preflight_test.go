//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// verdicts returns preflight's table as sorted lines: "HOST is STANDING" and "HOST CHECK SEVERITY".
// It leaves out the warnings that depend on the machine under the lab.
func verdicts(t *testing.T, r harness.Run) string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(r.Stdout) {
		var row struct {
			Event, Host, Standing string
			Findings              []struct{ Check, Severity, Remedy string }
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil || row.Event != "preflight" {
			continue
		}
		if row.Host != "" {
			lines = append(lines, row.Host+" is "+row.Standing)
		}
		for _, f := range row.Findings {
			if f.Remedy == "" {
				t.Errorf("%s's finding %s has no remedy", row.Host, f.Check)
			}
			if f.Severity == "error" || !slices.Contains([]string{"disk", "memory", "cgroups", "clones"}, f.Check) {
				lines = append(lines, row.Host+" "+f.Check+" "+f.Severity)
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestPrecheck(t *testing.T) {
	l := harness.Up(t, 3)
	good, artifact := l.Config(t, ""), harness.Artifact(t)
	expect.Equal(t, verdicts(t, l.KK(t, "precheck", "-f", good, "-a", artifact)), "node1 is clean; node2 is clean; node3 is clean")

	// The reset makes the blocked port look like one on which nothing listens yet.
	l.SSH(t, "node1", "iptables -A INPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset")
	l.SSH(t, "node2", "systemd-run -q --unit squatter systemd-socket-activate -l 10256 true; until ss -lnt | grep -q :10256; do sleep 0.1; done")
	bad := l.Config(t, `hosts:
- {name: node1, address: 10.77.0.11}
- {name: node2, address: 10.77.0.12}
- {name: node3, address: 10.77.0.13, internalAddress: 10.77.0.99}`)
	disks := func() string { return l.Disk(t, "node1") + l.Disk(t, "node2") + l.Disk(t, "node3") }
	before := disks()
	for _, command := range [][]string{{"precheck"}, {"create", "cluster"}} {
		r := l.TryKK(t, append(command, "-f", bad, "-a", artifact)...)
		r.Expect(t, 4,
			"TCP 6443 (API server) on 10.77.0.11 cannot be reached from node2: connection refused",
			"TCP 10256 (kube-proxy's health) is in use by systemd-socket-",
			"the internal address 10.77.0.99 is not on this host", "10.77.0.13 (eth0)")
		expect.Equal(t, verdicts(t, r), "node1 is clean; node1 reach error; node2 is clean; node2 ports error; node3 address error; node3 is clean")
	}
	expect.Equal(t, disks(), before)
	expect.Lacks(t, l.SSH(t, "node1", "ss -lnt"), ":6443", ":10250")
	l.KK(t, "precheck", "-f", bad, "--ignore-preflight", "reach,ports,address")

	t.Log("a host that KubeKey built is shown beside the other findings")
	l.SSH(t, "node1", "iptables -F; iptables -A INPUT -p tcp --dport 6443 -j DROP")
	l.SSH(t, "node2", "ip route del default")
	l.SSH(t, "node3", "mkdir -p /etc/kubernetes /usr/local/bin/kube-scripts; touch /etc/kubernetes/kubelet.conf /usr/local/bin/kube-scripts/initOS.sh")
	r := l.TryKK(t, "create", "cluster", "-f", good, "-a", artifact)
	r.Expect(t, 4, "node3 belongs to a cluster that KubeKey built", "kk deploy", "connection timed out", "ip route add 10.233.0.0/18 dev eth0")
	expect.Equal(t, verdicts(t, r), "node1 is clean; node1 reach error; node2 is clean; node2 ports error; node2 routes error; node3 is another cluster's; node3 survey error")

	t.Log("a host that is down hides nothing")
	l.SSH(t, "node1", "iptables -F")
	l.SSH(t, "node3", "systemctl stop ssh")
	r = l.TryKK(t, "precheck", "-f", good)
	r.Expect(t, 3)
	expect.Equal(t, verdicts(t, r), "node1 is clean; node2 is clean; node2 ports error; node2 routes error; node3 is unreachable")
}
