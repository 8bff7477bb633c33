//go:build e2efull

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func TestUpgradeUnderLoad(t *testing.T) {
	for _, c := range []struct {
		etcdType, workers string
		masters           []string
	}{
		{"kubekey", "node4, node5", []string{"node1", "node2", "node3"}},
		{"kubeadm", "node2, node3", []string{"node1"}},
	} {
		t.Run(c.etcdType, func(t *testing.T) {
			l, masters := harness.Up(t, len(c.masters)+2), strings.Join(c.masters, ", ")
			file := upAtOlder(t, l, roles(c.etcdType, masters, masters, c.workers), 1)
			l.KK(t, upgradeTo(t, file, newer, "--dry-run")...).Expect(t, 0, "from "+older+" to "+newer, "kubeadm upgrade apply", "kubeadm upgrade node", "evict default/web")

			writes := startWriting(t, l, c.masters...)
			fetches := harness.Watch(t, func() error { return harness.Request(nil, "GET", "http://10.77.0.100", "") })
			l.KK(t, upgradeTo(t, file, newer)...)
			written, fetched := writes(), fetches()
			t.Logf("writes: %s; fetches: %s", written, fetched)

			isUpgraded(t, l, file, len(c.masters))
			answersAt(t, l, "10.77.0.100")
			l.KK(t, upgradeTo(t, file, newer)...).Unchanged(t)
			l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, newer)).Unchanged(t)
			l.TryKK(t, upgradeTo(t, file, older)...).Expect(t, 2, "does not downgrade")
			backups, _ := filepath.Glob(filepath.Join(l.WorkDir, "backups", "lab-before-"+newer+"-*"))
			expect.Equal(t, len(backups), 1)
		})
	}
}

func TestUpgradeMeetsABudget(t *testing.T) {
	l := harness.Up(t, 3)
	file := upAtOlder(t, l, roles("kubekey", "node1", "node1", "node2, node3"), 2)
	cordoned := func() string {
		return l.Kubectl(t, "get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name")
	}
	l.Kubectl(t, "cordon", "node1")
	l.KK(t, upgradeTo(t, file, newer, "--dry-run")...).Expect(t, 0, "the drain will be blocked by the disruption budget default/web")

	l.TryKK(t, upgradeTo(t, file, newer, "--drain-timeout=15s")...).Expect(t, 1, "held by the disruption budget default/web", "--force-drain")
	expect.Equal(t, cordoned(), "node/node1")
	l.TryKK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, newer)).Expect(t, 4, "the upgrade to "+newer+" was interrupted")

	l.KK(t, upgradeTo(t, file, newer, "--drain-timeout=15s", "--force-drain", "--batch=2")...)
	expect.Equal(t, cordoned(), "node/node1")
	isUpgraded(t, l, file, 1)
}

// TestUpgradePutsBack takes the hop that replaces containerd too, on a worker whose own settings suit only the old programs.
func TestUpgradePutsBack(t *testing.T) {
	const next = "v1.35.12"
	l := harness.Up(t, 3)
	file := l.Config(t, roles("kubekey", "node1", "node1", "node2, node3"))
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, newer))
	runs := func(node, unit string) string {
		return l.SSH(t, node, "/proc/$(systemctl show -P MainPID "+unit+")/exe --version")
	}
	mainProcesses := func(node string) string { return l.SSH(t, node, "systemctl show -P MainPID containerd kubelet") }
	untouched, oldRuntime := mainProcesses("node3"), runs("node2", "containerd")
	isPutBack := func(t *testing.T) {
		expect.Equal(t, runs("node2", "kubelet"), "Kubernetes "+newer)
		expect.NoError(t, l.Ready("node1", "node2", "node3"))
		expect.Equal(t, l.Kubectl(t, "get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name"), "")
		expect.Equal(t, mainProcesses("node3"), untouched)
	}
	const dropIn = "/etc/systemd/system/containerd.service.d/site.conf"

	stage(t, "a containerd that does not start", func(t *testing.T) {
		_, err := l.TryRead("node2", "[Service]\nExecStartPre=/bin/sh -c 'containerd --version | grep -F 2.2.'\n", "install -D -m 644 /dev/stdin "+dropIn+" && systemctl daemon-reload")
		expect.NoError(t, err)
		run := l.TryKK(t, upgradeTo(t, file, next)...)
		t.Log(run.Stderr)
		run.Expect(t, 1, "containerd.service: Control process exited", "containerd.service.d", "back on its old settings")
		expect.Equal(t, runs("node2", "containerd"), oldRuntime)
		isPutBack(t)
		l.SSH(t, "node2", "rm "+dropIn+" && systemctl daemon-reload")
	})
	stage(t, "a kubelet with a flag that it no longer has", func(t *testing.T) {
		l.SSH(t, "node2", "echo KUBELET_EXTRA_ARGS=--pod-infra-container-image=pause >/etc/default/kubelet")
		run := l.TryKK(t, upgradeTo(t, file, next)...)
		t.Log(run.Stderr)
		run.Expect(t, 1, "unknown flag: --pod-infra-container-image", "back on its old settings")
		isPutBack(t)
		l.SSH(t, "node2", "rm /etc/default/kubelet")
	})
	stage(t, "the same command finishes", func(t *testing.T) {
		l.KK(t, upgradeTo(t, file, next)...)
		for _, node := range l.Hosts() {
			expect.Equal(t, runs(node, "kubelet"), "Kubernetes "+next)
			expect.Contains(t, runs(node, "containerd"), " 2.3.")
		}
		serves(t, l, l.Hosts()...)
		l.KK(t, upgradeTo(t, file, next)...).Unchanged(t)
	})
}

// TestRollback goes back from a hop that has failed at a worker, and from one that has ended.
func TestRollback(t *testing.T) {
	l := harness.Up(t, 3)
	file := upAtOlder(t, l, roles("kubekey", "node1", "node1", "node2, node3"), 2)
	back := upgradeTo(t, file, older, "--rollback")
	l.TryKK(t, back...).Expect(t, 2, "has no backup from before an upgrade")
	isBack := func(t *testing.T) {
		isHealthy(t, l, file, 1)
		r := health(t, l, file)
		for _, n := range r.Nodes {
			expect.Equal(t, n.Kubelet, older)
		}
		expect.Contains(t, r.Etcd[0].Version, "3.5.")
		expect.Lacks(t, l.Kubectl(t, "get", "-n", "kube-system", "pods", "-o", "jsonpath={..spec..image}"), newer)
		expect.Equal(t, l.Kubectl(t, "get", "configmap", "later", "--ignore-not-found"), "")
		answersAt(t, l, "10.77.0.100")
	}
	stage(t, "a hop that has failed", func(t *testing.T) {
		l.TryKK(t, upgradeTo(t, file, newer, "--drain-timeout=15s")...).Expect(t, 1, "held by the disruption budget")
		l.Kubectl(t, "create", "configmap", "later")
		l.Answer(t, "no", back...).Expect(t, 2, "loses every write to its API since", "configmaps: default/later", "[yes/no]")
		l.KK(t, back...)
		isBack(t)
	})
	stage(t, "a hop that has ended, with a rollback that is killed", func(t *testing.T) {
		l.Kubectl(t, "delete", "pdb", "web")
		l.KK(t, upgradeTo(t, file, newer)...)
		l.Kubectl(t, "create", "configmap", "later")
		l.Interrupt(t, back, "node1", "test ! -e /etc/kubernetes/admin.conf", func() {})
		l.KK(t, back...)
		isBack(t)
	})
	stage(t, "another run loses nothing", func(t *testing.T) {
		l.Kubectl(t, "create", "configmap", "since")
		l.KK(t, back...).Unchanged(t)
		l.Kubectl(t, "get", "configmap", "since")
	})
}

// startWriting has a client write until the returned function is called, which checks that no acknowledged write is lost.
func startWriting(t *testing.T, l *harness.Lab, masters ...string) (stop func() harness.Gaps) {
	var acknowledged []string
	var sent int
	writes := harness.Watch(t, func() error {
		sent++
		name := fmt.Sprint("write-", sent)
		err := l.AnyAPIServer("POST", "/api/v1/namespaces/default/configmaps", fmt.Sprintf(`{"metadata":{"name":%q}}`, name), masters...)
		if err == nil {
			acknowledged = append(acknowledged, "configmap/"+name)
		}
		return err
	})
	return func() harness.Gaps {
		written, stored := writes(), map[string]bool{}
		for name := range strings.FieldsSeq(l.Kubectl(t, "get", "configmaps", "-o", "name")) {
			stored[name] = true
		}
		if lost := slices.DeleteFunc(acknowledged, func(name string) bool { return stored[name] }); len(lost) > 0 || written.Successes == 0 {
			t.Errorf("of %d acknowledged writes, these are lost: %s", written.Successes, lost)
		}
		return written
	}
}
