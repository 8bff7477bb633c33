//go:build e2efull && e2eextra

package e2e

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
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

func TestKubeVIPIsRolled(t *testing.T) {
	l := harness.Up(t, 3)
	with := func(endpoint string) string {
		return l.Config(t, roles("kubekey", "node1, node2", "node1", "node3")+"controlPlaneEndpoint: {"+endpoint+"}")
	}
	file, moved := with("internalLoadbalancer: kube-vip, address: 10.77.0.10"), with("internalLoadbalancer: kube-vip, address: 10.77.0.9")
	l.Create(t, file)

	stage(t, "edits that would lose the address are refused", func(t *testing.T) {
		for _, edited := range []string{moved, with("address: 10.77.0.10"), with("internalLoadbalancer: kube-vip, address: 10.77.0.10, kubevip: {mode: BGP}")} {
			run := l.TryKK(t, "create", "cluster", "-f", edited)
			run.Expect(t, 2, "by way of haproxy")
			run.Unchanged(t)
		}
	})
	stage(t, "edited manifests are mended, and the address stays", func(t *testing.T) {
		for _, node := range []string{"node1", "node2"} {
			l.SSH(t, node, `sed 's/vip_retryperiod, value: "2"/vip_retryperiod, value: "3"/' `+manifests+"kube-vip.yaml >/etc/kubernetes/edited && mv /etc/kubernetes/edited "+manifests+"kube-vip.yaml")
			harness.Eventually(t, "the edit to run", func() error {
				_, err := l.TrySSH(node, "grep -qz vip_retryperiod=3 /proc/$(pgrep -x kube-vip)/environ")
				return err
			})
		}
		harness.Eventually(t, "the address", func() error { return l.AnyAPIServer("GET", "/readyz", "", "node0") })
		gap := harness.Watch(t, func() error { return l.AnyAPIServer("GET", "/readyz", "", "node0") })
		l.Create(t, file).Expect(t, 0, "vip_retryperiod")
		t.Log(gap())
		for _, node := range []string{"node1", "node2"} {
			l.SSH(t, node, "grep -qz vip_retryperiod=2 /proc/$(pgrep -x kube-vip)/environ")
		}
		l.Create(t, file).Unchanged(t)
	})
	stage(t, "the address moves by way of haproxy", func(t *testing.T) {
		l.Create(t, with("internalLoadbalancer: haproxy"))
		l.Create(t, moved)
		expect.Contains(t, l.SSH(t, "node3", "getent hosts lb.kubesphere.local"), "10.77.0.9")
		for _, node := range []string{"node1", "node2"} {
			expect.Equal(t, l.SSH(t, node, "ip -o address show to 10.77.0.10"), "")
		}
		isHealthy(t, l, moved, 1)
	})
}

//go:embed testdata/site-kube-vip.yaml
var siteKubeVIP string

// TestAdoptionKeepsKubeVIP adopts a cluster whose kube-vip holds the API's address and a Service's, as KubeKey's does.
func TestAdoptionKeepsKubeVIP(t *testing.T) {
	l := harness.Up(t, 3)
	for _, node := range []string{"node1", "node2"} {
		l.SSH(t, node, "echo 10.77.0.10 lb.kubesphere.local >>/etc/hosts")
	}
	_, err := l.TryRead("node1", siteKubeVIP, "install -D -m 600 /dev/stdin "+manifests+"kube-vip.yaml && echo 'controlPlaneEndpoint: lb.kubesphere.local:6443' >/root/more.yaml")
	expect.NoError(t, err)
	buildByHand(t, l, kit(t, older, config.EndpointKubeVIP))
	l.Apply(t, fmt.Sprintf(harness.TwoReplicas, 0)+"---\n"+balancedService("web", 80))
	l.Kubectl(t, "annotate", "service", "web", "kube-vip.io/loadbalancerIPs=10.77.0.100")
	answersAt(t, l, "10.77.0.100")
	isKept := func(t *testing.T) {
		expect.Equal(t, l.SSH(t, "node1", "cat "+manifests+"kube-vip.yaml"), strings.TrimSpace(siteKubeVIP))
		answersAt(t, l, "10.77.0.100")
	}
	file := silentFile(t, l, "node1", "node2", "")

	stage(t, "it is named, and no fetch fails", func(t *testing.T) {
		fetches := harness.Watch(t, func() error { return harness.Request(nil, "GET", "http://10.77.0.100", "") })
		l.KK(t, "adopt", "-f", file, "--dry-run").Expect(t, 0, "kube-vip, with any Services that it serves")
		adoptsQuietly(t, l, file, "node1", "node2")
		expect.Equal(t, fetches().Failures, 0)
		isKept(t)
	})
	stage(t, "a new control plane gets kk's", func(t *testing.T) {
		givePodNetwork(t, l, "node3")
		file = silentFile(t, l, "node1, node3", "node2, node3", "")
		l.KK(t, "add", "nodes", "-f", file, "-a", harness.Artifact(t, older), "--ignore-preflight=routes")
		l.SSH(t, "node3", "pgrep -x kube-vip")
		isKept(t)
	})
	stage(t, "it outlives an upgrade", func(t *testing.T) {
		l.KK(t, upgradeTo(t, file, newer)...)
		isUpgraded(t, l, file, 2)
		isKept(t)
	})
}
