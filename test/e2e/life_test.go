//go:build e2efull

package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func addNodes(t *testing.T, file string, flags ...string) []string {
	return append([]string{"add", "nodes", "-f", file, "-a", harness.Artifact(t)}, flags...)
}

func containers(t *testing.T, l *harness.Lab, node string) string {
	return l.SSH(t, node, "systemctl show -p MainPID containerd kubelet etcd; ctr -n k8s.io tasks ls 2>/dev/null | sort")
}

// TestLife follows a cluster whose etcd has a host of its own.
func TestLife(t *testing.T) {
	l := harness.Up(t, 4)
	small := l.Config(t, roles("kubekey", "node1", "node2", "node3"), "--nodes", "3")
	spec := roles("kubekey", "node1", "node2", "node3, node4")
	file := l.Config(t, spec)

	stage(t, "etcd runs alone, and no host has a key that it does not need", func(t *testing.T) {
		l.Create(t, small)
		l.Create(t, small).Unchanged(t)
		isHealthy(t, l, small, 1)
		keys := func(node string) string {
			return l.SSH(t, node, "find /etc/ssl/etcd /etc/kubernetes -name '*key*' -type f -printf '%f\n' 2>/dev/null | sort | xargs")
		}
		expect.Equal(t, keys("node2"), "admin-node2-key.pem ca-key.pem member-node2-key.pem")
		expect.Equal(t, keys("node3"), "")
		expect.Lacks(t, keys("node1"), "ca-key.pem", "member-")
		l.SSH(t, "node2", "! test -e /usr/local/bin/kubelet && systemctl is-active backup-etcd.timer")
		l.SSH(t, "node2", "mkdir -p /var/backups/kube_etcd && cd /var/backups/kube_etcd && mkdir etcd-2001-01-0{1..7}-00-00-00 && systemctl start backup-etcd")
		expect.Equal(t, l.SSH(t, "node2", "cd /var/backups/kube_etcd; ls | wc -l; ls */snapshot.db | wc -l"), "5\n1")
	})

	stage(t, "a worker is added while another is dead, and only lists change elsewhere", func(t *testing.T) {
		l.Do(t, "stop", "node3")
		before := containers(t, l, "node1")
		// add nodes must leave this edit for create cluster.
		edited := l.Config(t, spec+"kubernetes: {maxPods: 50, apiserverArgs: [event-ttl=2h]}")
		run := l.KK(t, addNodes(t, edited)...)
		run.Expect(t, 0, "going on without this host")
		for _, e := range run.Changes() {
			follows := []string{"peers/hosts", "bridge/files", "bridge/routes", "join/token", "join/revoke", "labels/apply"}
			if e.Host != "node4" && !slices.Contains(follows, e.Module+"/"+e.Task) {
				t.Errorf("%s: %s/%s changed:\n%s", e.Host, e.Module, e.Task, e.Diff)
			}
		}
		expect.Equal(t, containers(t, l, "node1"), before)
		expect.Contains(t, strings.Join(health(t, l, file).Problems, "\n"), "node3 does not answer")
		l.Do(t, "start", "node3")
		l.KK(t, addNodes(t, file)...)
		serves(t, l, "node1", "node3", "node4")
		l.Create(t, file).Unchanged(t)
	})

	stage(t, "edited settings apply, and one that breaks a component is taken back", func(t *testing.T) {
		const edits = "kubernetes: {maxPods: 50, apiserverCertExtraSANs: [api.example], schedulerArgs: [v=3], masqueradeAll: true}"
		edited := l.Config(t, strings.Replace(spec, "type: kubekey", "type: kubekey, snapshotCount: 5000", 1)+edits)
		api := l.SSH(t, "node1", "pgrep kube-apiserver")
		l.Create(t, edited, "--dry-run").Expect(t, 0, "+maxPods: 50", "+api.example", `+ETCD_SNAPSHOT_COUNT="5000"`)
		l.Create(t, edited).Expect(t, 0, "the API is out for a moment")
		l.Create(t, edited).Unchanged(t)
		expect.Equal(t, l.SSH(t, "node1", "pgrep kube-apiserver"), api)
		expect.Contains(t, l.SSH(t, "node1", "pgrep -a kube-scheduler"), "--v=3")
		l.Kubectl(t, "--tls-server-name=api.example", "wait", "--for=jsonpath={.status.capacity.pods}=50", "nodes", "--all")
		expect.Contains(t, l.Kubectl(t, "get", "-n", "kube-system", "configmap/kube-proxy", "-o", "yaml"), "masqueradeAll: true")

		broken := l.Config(t, spec+"kubernetes: {apiserverArgs: [enable-admission-plugins=Nonsense]}")
		l.TryKK(t, "create", "cluster", "-f", broken, "-a", harness.Artifact(t)).Expect(t, 1, "Nonsense", "back on its old settings")
		broken = l.Config(t, spec+"kubernetes: {kubeletConfiguration: {imageGCHighThresholdPercent: 200}}")
		l.TryKK(t, "create", "cluster", "-f", broken, "-a", harness.Artifact(t)).Expect(t, 2, "imageGCHighThresholdPercent")
		l.Create(t, file)
		isHealthy(t, l, file, 1)
	})

	stage(t, "a support bundle has the journals and no secret", func(t *testing.T) {
		bundle := filepath.Join(t.TempDir(), "bundle.tar.gz")
		l.Kubectl(t, "create", "secret", "generic", "hidden", "--from-literal=word=swordfish")
		l.KK(t, "support-bundle", "-f", file, "-o", bundle)
		names, err := exec.Command("tar", "-tf", bundle).Output()
		expect.NoError(t, err)
		expect.Contains(t, string(names), "hosts/node2/journal/etcd.log", "hosts/node4/journal/kubelet.log", "cluster/pods.txt", "status.json")
		text, err := exec.Command("tar", "-xOf", bundle).Output()
		expect.NoError(t, err)
		expect.Contains(t, string(text), "coredns")
		expect.Lacks(t, string(text), "PRIVATE KEY", "swordfish", "c3dvcmRmaXNo", "client-key-data")
	})

	stage(t, "a worker is drained and removed, and the last of anything is not", func(t *testing.T) {
		l.TryKK(t, "delete", "node", "node2", "-f", file).Expect(t, 4, "etcd's only member")
		l.TryKK(t, "delete", "node", "node1", "-f", file).Expect(t, 4, "no control plane")
		l.TryKK(t, "delete", "node", "node9", "-f", file).Expect(t, 2, `has a host "node9"`)
		l.KK(t, "delete", "node", "node4", "-f", file, "--dry-run").Expect(t, 0, "cordon node4", "delete Node node4")
		l.KK(t, "delete", "node", "node4", "-f", file)
		l.KK(t, "delete", "node", "node4", "-f", file).Unchanged(t)
		l.SSH(t, "node4", "! test -e /etc/kubernetes")
		expect.NoError(t, l.Ready("node1", "node3"))
		l.Create(t, small).Unchanged(t)
	})

	stage(t, "a backup comes back onto the running cluster, and what it replaced is kept", func(t *testing.T) {
		saved := filepath.Join(t.TempDir(), "backup")
		l.KK(t, "etcd", "backup", "-f", small, "-o", saved)
		l.Kubectl(t, "delete", "secret", "hidden")
		l.KK(t, "etcd", "restore", "-f", small, saved, "-a", harness.Artifact(t), "--dry-run").Expect(t, 0, "restore the snapshot into")
		l.KK(t, "etcd", "restore", "-f", small, saved, "-a", harness.Artifact(t))
		l.Kubectl(t, "get", "secret", "hidden")
		l.SSH(t, "node2", "ls /var/backups/kube_etcd/replaced-*/member/snap/db")
		serves(t, l, "node1", "node3")
		l.Create(t, small).Unchanged(t)
	})
}
