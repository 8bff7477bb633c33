//go:build e2efull

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// afresh boots the lab again, as if no run had ever been.
func afresh(t *testing.T, l *harness.Lab, hosts string) {
	l.Do(t, "up", hosts)
	expect.NoError(t, os.RemoveAll(l.WorkDir))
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

// labLatency is how long the lab may take to cut a host off.
const labLatency = 400 * time.Millisecond

func TestPowerCutDuringCreate(t *testing.T) {
	l := harness.Up(t, 3)
	s := createSweep(l, quickTimeout)
	s.most, s.brief = 8, labLatency
	s.strike = func(t *testing.T, _ *os.Process, host string) { l.Do(t, "stop", host) }
	// Tasks on the other hosts may wait for this one, so it returns without waiting for kk.
	s.soon = func(t *testing.T, host string) { l.Do(t, "start", host) }
	s.run(t, l)
}

func TestLinkDropDuringCreate(t *testing.T) {
	l := harness.Up(t, 3)
	s := createSweep(l, quickTimeout)
	s.most, s.brief = 6, labLatency
	// Off the bridge, the host's link stays up and its packets go nowhere.
	s.strike = func(t *testing.T, _ *os.Process, host string) {
		l.Do(t, "exec", "--", "ip", "link", "set", host, "nomaster")
	}
	s.afterwards = func(t *testing.T, host string) { l.Do(t, "exec", "--", "ip", "link", "set", host, "master", "br0") }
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

func TestKillAdd(t *testing.T) {
	eachEtcd(t, func(t *testing.T, etcdType string) {
		l := harness.Up(t, 3)
		var file string
		sweep{
			prepare: func(t *testing.T) []string {
				afresh(t, l, "3")
				l.Create(t, l.Config(t, roles(etcdType, "node1", "node1", "node1")))
				file = l.Config(t, roles(etcdType, "node1, node2", "node1, node2", "node1, node3"))
				return addNodes(t, file)
			},
			strike: kill,
			healthy: func(t *testing.T) {
				isHealthy(t, l, file, 2)
				serves(t, l, "node1", "node2", "node3")
			},
			most: 8,
		}.run(t, l)
	})
}

func TestKillDeleteNode(t *testing.T) {
	l := harness.Up(t, 3)
	sweep{
		prepare: func(t *testing.T) []string {
			afresh(t, l, "3")
			file := l.Config(t, roles("kubekey", "node1, node2", "node1, node2", "node2, node3"))
			l.Create(t, file)
			return []string{"delete", "node", "node2", "-f", file}
		},
		strike: kill,
		healthy: func(t *testing.T) {
			isHealthy(t, l, l.Config(t, roles("kubekey", "node1", "node1", "node3")), 1)
			serves(t, l, "node1", "node3")
		},
		most: 8,
	}.run(t, l)
}

func TestKillUpgrade(t *testing.T) {
	l := harness.Up(t, 2)
	var file string
	sweep{
		prepare: func(t *testing.T) []string {
			afresh(t, l, "2")
			file = l.Config(t, roles("kubeadm", "node1", "node1", "node1, node2"))
			l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, older))
			return upgradeTo(t, file, newer)
		},
		strike: kill,
		healthy: func(t *testing.T) {
			isUpgraded(t, l, file, 1)
			serves(t, l, "node1", "node2")
		},
		most: 8,
	}.run(t, l)
}

// The kubelet of 1.34 restarts every static pod a moment after its own start, which is when the next run begins.
func TestKillUpgradeAsTheKubeletStarts(t *testing.T) {
	l := harness.Up(t, 1)
	file := l.Config(t, roles("kubeadm", "node1", "node1", "node1"))
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, older))
	args, start := upgradeTo(t, file, newer), point{task: "nodes/kubelet-start", host: "node1"}
	struck, _ := sweep{strike: kill}.interrupt(t, l, args, start, 350*time.Millisecond, map[string]bool{})
	expect.Equal(t, struck, true)
	for _, e := range l.KK(t, args...).Events {
		if e.Attempts > 1 {
			t.Errorf("%s/%s met the restart, and took %d attempts", e.Module, e.Task, e.Attempts)
		}
	}
	isUpgraded(t, l, file, 1)
}

func TestKillRestore(t *testing.T) {
	l := harness.Up(t, 2)
	spec, saved := roles("kubekey", "node1", "node1", "node2"), filepath.Join(t.TempDir(), "backup")
	file := l.Config(t, spec)
	l.Create(t, file)
	l.Kubectl(t, "create", "configmap", "before")
	l.KK(t, "etcd", "backup", "-f", file, "-o", saved)
	sweep{
		prepare: func(t *testing.T) []string {
			afresh(t, l, "2")
			file = l.Config(t, spec)
			return []string{"etcd", "restore", "-f", file, saved, "-a", harness.Artifact(t)}
		},
		strike: kill,
		healthy: func(t *testing.T) {
			l.Kubectl(t, "get", "configmap", "before")
			serves(t, l, "node1", "node2")
		},
		// A restore that is run again restores again.
		settled: func(t *testing.T) harness.Run { return l.Create(t, file) },
		most:    8,
	}.run(t, l)
}
