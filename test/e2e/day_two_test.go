//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

const older, newer = "v1.33.4", "v1.34.3"

func upgradeTo(t *testing.T, file, version string, flags ...string) []string {
	return append([]string{"upgrade", "-f", file, "-a", harness.Artifact(t, version)}, flags...)
}

// upAtOlder builds a cluster with a Service of two replicas, of which a budget keeps some.
func upAtOlder(t *testing.T, l *harness.Lab, spec string, kept int) (file string) {
	file = l.Config(t, spec+"loadBalancer: {addresses: [10.77.0.100/32]}")
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, older))
	l.Apply(t, fmt.Sprintf(harness.TwoReplicas, kept)+"---\n"+balancedService("web", 80))
	l.Kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
	answersAt(t, l, "10.77.0.100")
	return file
}

func isUpgraded(t *testing.T, l *harness.Lab, file string, members int) {
	t.Helper()
	isHealthy(t, l, file, members)
	r := health(t, l, file)
	for _, n := range r.Nodes {
		expect.Equal(t, n.Kubelet, newer)
		expect.Lacks(t, l.SSH(t, n.Name, `ctr -n k8s.io images ls -q 'labels."io.cri-containerd.pinned"==pinned'`), older, "etcd:3.5")
	}
	for _, m := range r.Etcd {
		expect.Contains(t, m.Version, "3.6.")
	}
	expect.Lacks(t, l.Kubectl(t, "get", "-n", "kube-system", "daemonsets,deployments", "-o", "jsonpath={..image}"), older)
}

// TestDayTwo takes one cluster through an upgrade and a restore, under the race detector.
func TestDayTwo(t *testing.T) {
	l := harness.Up(t, 2)
	l.Program = harness.WithRaceDetector(t)
	file := upAtOlder(t, l, roles("kubekey", "node1", "node1", "node1, node2")+"distribution: relay\n", 1)
	saved := filepath.Join(t.TempDir(), "backup")
	restore := []string{"etcd", "restore", "-f", file, saved, "-a", harness.Artifact(t, newer)}

	stage(t, "the question shows the plan, and is not asked about nothing", func(t *testing.T) {
		l.Answer(t, "no", upgradeTo(t, file, newer)...).Expect(t, 2, "It drains node1, node2.", "It restarts etcd on node1.", "[yes/no]", "no host was changed")
		again := l.Answer(t, "no", "create", "cluster", "-f", file, "-a", harness.Artifact(t, older))
		again.Expect(t, 0, "0 changed")
		expect.Lacks(t, again.Stdout, "[yes/no]")
	})

	stage(t, "no selection passes a safeguard by", func(t *testing.T) {
		l.KK(t, upgradeTo(t, file, newer, "--only", "images")...)
		l.TryKK(t, upgradeTo(t, file, newer, "--skip", "backup")...).Expect(t, 2, "the selection leaves out backup")
		l.KK(t, "delete", "node", "node2", "-f", file, "--only", "drain")
		l.Kubectl(t, "uncordon", "node2")
		isHealthy(t, l, file, 1)
	})

	stage(t, "an upgrade", func(t *testing.T) {
		upgraded := l.KK(t, upgradeTo(t, file, newer)...)
		upgraded.HasOneSummary(t)
		upgraded.Expect(t, 0, "node1 serves programs and images")
		expect.Lacks(t, upgraded.Stdout, "gets none from")
		isUpgraded(t, l, file, 1)
		expect.Contains(t, l.Kubectl(t, "get", "-n", "kube-system", "pods", "-l", "k8s-app=kube-dns", "-o", "jsonpath={..nodeName}"), "node1", "node2")
		backups, _ := filepath.Glob(filepath.Join(l.WorkDir, "backups", "*"))
		expect.Equal(t, len(backups), 1)
	})

	stage(t, "a restore", func(t *testing.T) {
		l.KK(t, "etcd", "backup", "-f", file, "-o", saved)
		l.Kubectl(t, "create", "configmap", "after")
		l.KK(t, append(restore, "--only", "images")...).Unchanged(t)
		l.Kubectl(t, "get", "configmap", "after")

		l.KK(t, restore...).HasOneSummary(t)
		expect.Equal(t, l.Kubectl(t, "get", "configmap", "after", "--ignore-not-found"), "")
		isHealthy(t, l, file, 1)
		answersAt(t, l, "10.77.0.100")
	})
}
