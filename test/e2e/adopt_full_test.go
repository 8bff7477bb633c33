//go:build e2efull

package e2e

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func TestAdoptedKubeadmIsUpgraded(t *testing.T) {
	l := harness.Up(t, 3)
	file := adoptAndGrow(t, l)
	stage(t, "it is upgraded, and its packages no longer count", func(t *testing.T) {
		l.KK(t, upgradeTo(t, file, newer)...)
		isUpgraded(t, l, file, 2)
		expect.Contains(t, apiServerCommand(t, l, "node1"), "--event-ttl=2h", "--max-requests-inflight=333")
		l.SSH(t, "node2", "dpkg -i /root/kubelet.deb && systemctl daemon-reload && systemctl restart kubelet")
		expect.Equal(t, l.SSH(t, "node2", "/proc/$(systemctl show -P MainPID kubelet)/exe --version"), "Kubernetes "+newer)
		serves(t, l, "node1", "node2", "node3")
		l.KK(t, upgradeTo(t, file, newer)...).Unchanged(t)
	})
	stage(t, "it is deleted", func(t *testing.T) {
		l.KK(t, "delete", "cluster", "-f", file, "--all")
		expect.Equal(t, l.SSH(t, "node1", "find /etc/kubernetes /var/lib/etcd /var/lib/kubekeel /usr/local/bin -type f 2>/dev/null; pgrep -l 'kube|etcd'; true"), "")
	})
}

func TestLostRecords(t *testing.T) {
	l := harness.Up(t, 2)
	bare := l.Disk(t, "node2")
	file := l.Config(t, roles("kubekey", "node1", "node1", "node2")+"kubernetes: {autoRenewCerts: true}")
	l.Create(t, file)
	stage(t, "on one host", func(t *testing.T) { losesRecords(t, l, file, "node2") })
	stage(t, "on all, and in the cluster", func(t *testing.T) {
		l.Kubectl(t, "-n", "kube-system", "delete", "configmap", "kubekeel")
		losesRecords(t, l, file, "node1", "node2")
		l.Create(t, file)
		l.Create(t, file).Unchanged(t)
	})
	stage(t, "its files are kk's again", func(t *testing.T) {
		l.KK(t, "delete", "cluster", "-f", file, "--all")
		for line := range strings.Lines(l.Disk(t, "node2")) {
			// What the host was called was in the record.
			if !strings.Contains(line, "node2") && !strings.Contains(line, "/etc/hostname") {
				expect.Contains(t, bare+"\n", line)
			}
		}
	})
}

func TestKillAdopt(t *testing.T) {
	l := harness.Up(t, 2)
	buildByHand(t, l, kit(t, older, config.EndpointSingle))
	file, ran := silentFile(t, l, "node1", "node2", ""), processes(t, l, "node1", "node2")
	sweep{
		prepare: func(t *testing.T) []string {
			// An adoption writes nothing else.
			for _, node := range l.Hosts() {
				l.SSH(t, node, "rm -rf /var/lib/kubekeel")
			}
			l.Kubectl(t, "-n", "kube-system", "delete", "configmap", "kubekeel", "--ignore-not-found")
			return []string{"adopt", "-f", file}
		},
		strike: kill,
		healthy: func(t *testing.T) {
			restartsNothing(t, l, file)
			expect.Equal(t, processes(t, l, "node1", "node2"), ran)
		},
	}.run(t, l)
}
