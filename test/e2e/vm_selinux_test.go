//go:build e2efull && e2evm

package e2e

import (
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// TestVMSELinux builds a cluster under Debian's policy, enforced from the first boot on all but containerd itself, and reboots it.
func TestVMSELinux(t *testing.T) {
	t.Setenv("KK_LAB_SELINUX", "enforcing")
	l := harness.UpVMs(t, 1)
	const mode = "getenforce; grep ^SELINUX= /etc/selinux/config"
	expect.Equal(t, l.SSH(t, "node1", mode), "Enforcing\nSELINUX=enforcing")

	file := l.Config(t, "system: {selinux: enforcing}\nkubernetes: {"+noElection+"}")
	create := []string{"create", "cluster", "-f", file, "-a", harness.Artifact(t, newer)}
	l.TryKK(t, create...).Expect(t, 4, "setsebool -P container_mounton_non_security on")
	l.SSH(t, "node1", "setsebool -P container_mounton_non_security on")
	l.KK(t, create...)
	expect.Equal(t, l.SSH(t, "node1", mode), "Enforcing\nSELINUX=enforcing")
	isHealthy(t, l, file, 1)
	expect.Equal(t, l.SSH(t, "node1", "restorecon -nvR /opt/cni /etc/containerd /etc/cni"), "")

	l.Pod(t, "client", "node1")
	expect.Contains(t, l.Kubectl(t, "exec", "client", "--", "cat", "/proc/self/attr/current"), ":container_t:")
	expect.Contains(t, l.SSH(t, "node1", "ps -o label= -C kube-apiserver"), ":spc_t:")
	resolves(t, l, "client", "169.254.25.10", "kubernetes.default.svc.cluster.local", "10.233.0.1")
	l.KK(t, create...).Unchanged(t)

	before := bootIDs(t, l)
	l.KK(t, "reboot", "-f", file)
	expect.Equal(t, bootIDs(t, l)[0] != before[0], true)
	expect.Equal(t, l.SSH(t, "node1", mode), "Enforcing\nSELINUX=enforcing")
	expect.Equal(t, health(t, l, file).Healthy, true)
}
