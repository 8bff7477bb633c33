//go:build e2efull

package e2e

import (
	"os"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// afresh boots the lab again, as if no run had ever been.
func afresh(t *testing.T, l *harness.Lab, hosts string) {
	l.Do(t, "up", hosts)
	expect.NoError(t, os.RemoveAll(l.WorkDir))
}

// serves checks the nodes, and that a pod on one reaches a Service on another by name.
func serves(t *testing.T, l *harness.Lab, nodes ...string) {
	harness.Eventually(t, "the nodes", func() error { return l.Ready(nodes...) })
	l.Pod(t, "client", nodes[0])
	l.Pod(t, "server", nodes[len(nodes)-1])
	l.Kubectl(t, "expose", "pod", "server", "--port=80", "--target-port=8080")
	l.Fetches(t, "client", "http://server.default.svc.cluster.local", "server")
}

func createSweep(l *harness.Lab, spec string) sweep {
	return sweep{
		prepare: func(t *testing.T) []string {
			afresh(t, l, "3")
			return []string{"create", "cluster", "-f", l.Config(t, spec), "-a", harness.Artifact(t)}
		},
		strike:  kill,
		healthy: func(t *testing.T) { serves(t, l, "node1", "node2", "node3") },
	}
}

func TestKillCreate(t *testing.T) {
	l := harness.Up(t, 3)
	createSweep(l, "loadBalancer: {type: metallb}\netcd: {type: kubekey}").run(t, l)
}

// quickTimeout lets kk notice a silent host soon.
const quickTimeout = "ssh: {timeout: 5}"

func TestPowerCutDuringCreate(t *testing.T) {
	l := harness.Up(t, 3)
	s := createSweep(l, quickTimeout)
	s.most = 8
	s.strike = func(t *testing.T, _ *os.Process, host string) func() {
		l.Do(t, "stop", host)
		// Tasks on the other hosts may wait for this one, so it returns without waiting for kk.
		l.Do(t, "start", host)
		return func() {}
	}
	s.run(t, l)
}

func TestLinkDropDuringCreate(t *testing.T) {
	l := harness.Up(t, 3)
	s := createSweep(l, quickTimeout)
	s.most = 6
	s.strike = func(t *testing.T, _ *os.Process, host string) func() {
		// Off the bridge, the host's link stays up and its packets go nowhere.
		l.Do(t, "exec", "--", "ip", "link", "set", host, "nomaster")
		return func() { l.Do(t, "exec", "--", "ip", "link", "set", host, "master", "br0") }
	}
	s.run(t, l)
}

func TestKillDelete(t *testing.T) {
	l := harness.Up(t, 2)
	var bare [2]string
	sweep{
		prepare: func(t *testing.T) []string {
			afresh(t, l, "2")
			bare = [2]string{l.Disk(t, "node1"), l.Disk(t, "node2")}
			file := l.Config(t, "")
			l.Create(t, file)
			return []string{"delete", "cluster", "-f", file, "--all"}
		},
		strike: kill,
		healthy: func(t *testing.T) {
			expect.Equal(t, l.Disk(t, "node1"), bare[0])
			expect.Equal(t, l.Disk(t, "node2"), bare[1])
		},
		most: 10,
	}.run(t, l)
}
