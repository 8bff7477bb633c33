//go:build e2efull && e2eextra

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// This needs kube-vip's program in KK_LAB_EXTRA; see docs/lab.md.
func TestKubeVIPFailsOver(t *testing.T) {
	l := harness.Up(t, 4)
	file := l.Config(t, roles("kubeadm", three, three, "node4")+"controlPlaneEndpoint: {internalLoadbalancer: kube-vip, address: 10.77.0.10}")
	l.Create(t, file)
	l.Create(t, file).Unchanged(t)
	expect.Lacks(t, l.SSH(t, "node1", "cat /etc/kubernetes/manifests/kube-vip.yaml"), "super-admin")
	holders := func(masters ...string) []string {
		return slices.DeleteFunc(masters, func(node string) bool { return l.SSH(t, node, "ip -o address show to 10.77.0.10") == "" })
	}
	masters := []string{"node1", "node2", "node3"}
	var first []string
	harness.Eventually(t, "one holder", func() error {
		if first = holders(slices.Clone(masters)...); len(first) != 1 {
			return fmt.Errorf("the holders are %s", first)
		}
		return nil
	})
	masters = slices.DeleteFunc(masters, func(node string) bool { return node == first[0] })
	l.Master = masters[0]

	// Address gives 10.77.0.10 for node0.
	gap := harness.Watch(t, func() error { return l.AnyAPIServer("GET", "/readyz", "", "node0") })
	staysReady(t, l, first[0], "node4")
	t.Log(gap())
	expect.Equal(t, len(holders(masters...)), 1)
	expect.NoError(t, l.AnyAPIServer("GET", "/readyz", "", "node0"))
}
