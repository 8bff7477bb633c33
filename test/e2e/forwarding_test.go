//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// TestWithoutForwarding has kubectl carry each kind of request.
func TestWithoutForwarding(t *testing.T) {
	l := harness.Up(t, 2)
	l.SSH(t, "node1", "echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/0.conf && systemctl reload ssh")
	file := l.Config(t, roles("kubekey", "node1", "node1", "node1, node2")+"loadBalancer: {addresses: [10.77.0.100/32]}")

	stage(t, "a cluster is built, and a second run changes nothing", func(t *testing.T) {
		l.Create(t, file)
		l.Create(t, file).Unchanged(t)
		logs, _ := filepath.Glob(filepath.Join(l.WorkDir, "logs", "*"))
		log, err := os.ReadFile(slices.Max(logs))
		expect.NoError(t, err)
		expect.Contains(t, string(log), "kubectl carries the requests to the API from node1")
		isHealthy(t, l, file, 1)
	})
	stage(t, "an edited object is put right", func(t *testing.T) {
		l.Kubectl(t, "-n", "kube-system", "set", "image", "deployment/coredns", "coredns=other")
		l.Create(t, file).Expect(t, 0, "image: other")
	})
	stage(t, "a budget holds a drain, and a reinstalled node joins again", func(t *testing.T) {
		l.Kubectl(t, "cordon", "node1")
		l.Apply(t, fmt.Sprintf(harness.TwoReplicas, 2))
		l.Kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
		l.TryKK(t, "delete", "node", "node2", "-f", file, "--drain-timeout=3s").Expect(t, 1, "held by the disruption budget default/web")
		l.Do(t, "reimage", "node2")
		l.KK(t, "hosts", "forget", "node2", "-f", file)
		l.Kubectl(t, "uncordon", "node1")
		l.Create(t, file)
		expect.NoError(t, l.Ready("node1", "node2"))
	})
}
