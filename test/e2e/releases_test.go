//go:build e2efull

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func TestEveryMinor(t *testing.T) {
	for _, minor := range []string{"v1.31", "v1.32", "v1.33", "v1.34", "v1.35", "v1.36", "v1.37"} {
		t.Run(minor, func(t *testing.T) {
			l := harness.Up(t, 2)
			if minor == "v1.31" {
				l.Do(t, "install", "node1", "conntrack")
				l.Do(t, "install", "node2", "conntrack")
			}
			file := l.Config(t, "loadBalancer: {addresses: [10.77.0.100/32]}")
			create := []string{"create", "cluster", "-f", file, "-a", harness.Artifact(t, minor)}
			run := l.KK(t, create...)
			// The lab's patches before 1.35 lack the fix of kube-proxy's nftables mode.
			mode := "mode: nftables"
			if minor < "v1.35" {
				mode = "mode: iptables"
				run.Expect(t, 0, "has had no security fixes")
			}
			expect.Contains(t, l.Kubectl(t, "get", "-n", "kube-system", "configmap/kube-proxy", "-o", "yaml"), mode)
			expect.Contains(t, health(t, l, file).Nodes[1].Kubelet, minor+".")
			serves(t, l, "node1", "node2")
			l.Pod(t, "web", "node2")
			l.Apply(t, balancedService("web", 80))
			answersAt(t, l, "10.77.0.100")
			l.KK(t, create...).Unchanged(t)
		})
	}
}

// upgradeThrough returns the command that takes the artifacts of these releases.
func upgradeThrough(t *testing.T, file string, releases ...string) []string {
	args := []string{"upgrade", "-f", file}
	for _, release := range releases {
		args = append(args, "-a", harness.Artifact(t, release))
	}
	return args
}

func TestUpgradeOfFourHops(t *testing.T) {
	l := harness.Up(t, 2)
	file := upAtOlder(t, l, roles("kubeadm", "node1", "node1", "node1, node2")+"kubernetes: {proxyMode: nftables}\n", 1)
	l.Kubectl(t, "create", "secret", "generic", "data", "--from-literal=word=kept")
	versions := func() string {
		r := health(t, l, file)
		return fmt.Sprint(r.Nodes[0].Kubelet, " ", r.Nodes[1].Kubelet, " ", r.Nodes[1].Runtime, " etcd ", r.Etcd[0].Version)
	}
	expect.Contains(t, versions(), older+" "+older+" containerd://2.2.", "etcd 3.5.")
	expect.Contains(t, fmt.Sprint(health(t, l, file).Warnings), "stops updating Services", "no security fixes")
	upgrade := upgradeThrough(t, file, "v1.34", "v1.35", "v1.36", "v1.37")
	l.TryKK(t, append(upgrade, "--with-etcd=false")...).Expect(t, 2, "gives etcd flags that only 3.6 and later have")

	l.KK(t, upgrade...)
	isHealthy(t, l, file, 1)
	expect.Contains(t, versions(), "v1.37.3 v1.37.3 containerd://2.3.", "etcd 3.7.")
	expect.Contains(t, l.Kubectl(t, "get", "-A", "pods", "-o", "jsonpath={..spec.containers[*].image}"), "kube-proxy:v1.37.3", "speaker:v0.16.")
	expect.Equal(t, l.Kubectl(t, "get", "secret", "data", "-o", "jsonpath={.data.word}"), "a2VwdA==")
	answersAt(t, l, "10.77.0.100")
	serves(t, l, "node1", "node2")
	l.KK(t, upgrade...).Unchanged(t)
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, "v1.37")).Unchanged(t)
}

func TestUpgradeDrainsBesideADeadWorker(t *testing.T) {
	l := harness.Up(t, 3)
	file := l.Config(t, roles("kubekey", "node1", "node1", "node2, node3"))
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, "v1.35"))
	nameServers := strings.Fields(l.Kubectl(t, "get", "-n", "kube-system", "pods", "-l", "k8s-app=kube-dns", "-o", "jsonpath={..nodeName}"))
	dead := slices.Max(nameServers)
	expect.Equal(t, dead != "node1", true)
	l.Do(t, "stop", dead)
	l.Kubectl(t, "wait", "--for=condition=Ready=Unknown", "--timeout=3m", "node/"+dead)

	l.TryKK(t, upgradeTo(t, file, "v1.36", "--ignore-err", "--drain-timeout=2m")...).Expect(t, 3, dead, "from a node that is not Ready")
	nodes := health(t, l, file).Nodes
	expect.Equal(t, len(nodes), 3)
	for _, n := range nodes {
		expect.Equal(t, n.Kubelet == "v1.36.8", n.Name != dead)
	}
}

// Only kubeadm 1.35 removes the flag at which the later kubelets exit.
func TestAWorkerCatchesUpPastAMinor(t *testing.T) {
	l := harness.Up(t, 2)
	file := l.Config(t, roles("kubekey", "node1", "node1", "node1, node2"))
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, "v1.34"))
	l.Do(t, "stop", "node2")
	l.Kubectl(t, "wait", "--for=condition=Ready=Unknown", "--timeout=3m", "node/node2")
	upgrade := upgradeThrough(t, file, "v1.35", "v1.36")
	l.TryKK(t, append(upgrade, "--ignore-err", "--drain-timeout=1m")...).Expect(t, 3, "node2", "v1.35.12 to v1.36.8")
	expect.Equal(t, health(t, l, file).Nodes[0].Kubelet, "v1.36.8")

	l.Do(t, "start", "node2")
	l.KK(t, upgrade...)
	expect.Equal(t, health(t, l, file).Nodes[1].Kubelet, "v1.36.8")
	serves(t, l, "node1", "node2")
}
