//go:build e2e && e2eextra

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// These scenarios need the makers' manifests and images in KK_LAB_EXTRA; see
// docs/networks-and-addons.md.

var decoyedNodes = []string{"node1", "node2"}

// upWithDecoys boots hosts whose default route, and newest link, lead nowhere.
// A plugin that picks its own address picks that one.
func upWithDecoys(t *testing.T) *harness.Lab {
	l := harness.Up(t, len(decoyedNodes))
	for i, node := range decoyedNodes {
		l.SSH(t, node, fmt.Sprintf("ip link add public0 type bridge && ip address add 10.88.0.%d/24 dev public0 && ip link set public0 up && ip route replace default dev public0", 11+i))
	}
	return l
}

func passesTraffic(t *testing.T, l *harness.Lab, tunnel string) (server string) {
	l.Pod(t, "client", "node1")
	server = l.Pod(t, "server", "node2")
	l.Kubectl(t, "expose", "pod/server", "--port=8080")
	l.Fetches(t, "client", "http://"+server+":8080", "server")
	l.Fetches(t, "client", "http://server.default.svc.cluster.local:8080", "server")
	// The workstation has no route to the pods, so this takes NAT.
	l.Kubectl(t, "exec", "client", "--", "ping", "-c1", "-W5", "10.77.0.1")
	for _, node := range decoyedNodes {
		expect.Contains(t, l.SSH(t, node, "ip -d link show "+tunnel), "local "+harness.Address(node))
	}
	expect.Contains(t, l.SSH(t, "node1", "ip route get "+server), "dev "+tunnel)
	return server
}

func leavesNothing(t *testing.T, l *harness.Lab, file, pattern string) {
	l.KK(t, "delete", "cluster", "-f", file)
	for _, node := range decoyedNodes {
		left := l.SSH(t, node, `{ ip -o link; ip route; nft list ruleset; cat /proc/mounts; find /etc /opt /run /var/lib /var/log ! -path '/var/lib/containerd/*' ! -path '/run/test-cache/*'; } | grep -iE '`+pattern+`|10\.233\.|cni0' | head -n 20`)
		if left != "" {
			t.Errorf("%s still has\n%s", node, left)
		}
	}
}

func logsOnFailure(t *testing.T, l *harness.Lab, namespace, selector string) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.TryKubectl("logs", "-n", namespace, "-l", selector, "--all-containers", "--prefix", "--ignore-errors", "--tail=40"))
		}
	})
}

func TestCalicoPassesTraffic(t *testing.T) {
	l := upWithDecoys(t)
	logsOnFailure(t, l, "kube-system", "k8s-app in (calico-node,calico-kube-controllers,calico-typha)")
	file := l.Config(t, "network: {plugin: calico, calico: {vxlanMode: Always, vethMTU: 1400}}")
	l.Create(t, file)
	server := passesTraffic(t, l, "vxlan.calico")
	expect.Contains(t, l.Kubectl(t, "exec", "client", "--", "ip", "link", "show", "eth0"), "mtu 1400")
	l.Create(t, file).Unchanged(t)

	l.Apply(t, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {matchLabels: {app: server}}}}")
	harness.Eventually(t, "the policy to hold", func() error {
		if _, err := l.TryKubectl("exec", "client", "--", "sh", "-c", "! timeout 2 wget -qO- http://"+server+":8080"); err != nil {
			return fmt.Errorf("the server still answers: %w", err)
		}
		return nil
	})
	l.Kubectl(t, "delete", "networkpolicy/deny")
	l.Fetches(t, "client", "http://"+server+":8080", "server")

	l.TryKK(t, "create", "cluster", "-a", harness.Artifact(t), "-f", l.Config(t, "network: {plugin: flannel}")).Expect(t, 2, "network.plugin cannot change")
	leavesNothing(t, l, file, "calico|cali[-:0-9a-f]")
}

func TestCalicoFollowsTheFile(t *testing.T) {
	l := upWithDecoys(t)
	logsOnFailure(t, l, "kube-system", "k8s-app in (calico-node,calico-kube-controllers,calico-typha)")
	pool := func() string {
		return l.Kubectl(t, "get", "ippools", "-o", "jsonpath={..spec.cidr} {..spec.ipipMode} {..spec.vxlanMode}")
	}
	l.Create(t, l.Config(t, "network: {plugin: calico, calico: {vxlanMode: Always, typha: {enabled: true}}}\nkubernetes: {proxyMode: iptables}"))
	server := passesTraffic(t, l, "vxlan.calico")
	expect.Equal(t, l.Kubectl(t, "get", "-n", "kube-system", "deployment/calico-typha", "-o", "jsonpath={.status.readyReplicas}"), "1")

	l.Create(t, l.Config(t, "network: {plugin: calico, calico: {vxlanMode: CrossSubnet}}"))
	expect.Equal(t, pool(), "10.233.64.0/18 Never CrossSubnet")
	expect.Lacks(t, l.Kubectl(t, "get", "-n", "kube-system", "deployments,services"), "typha")
	l.Fetches(t, "client", "http://"+server+":8080", "server")
	expect.Contains(t, l.SSH(t, "node1", "ip route get "+server), "dev eth0")

	// The default needs IP-in-IP and BIRD, so only the API server sees it.
	file, waits := l.Config(t, "network: {plugin: calico}"), "network/ready,nodes,dns"
	l.Create(t, file, "--skip", waits)
	expect.Equal(t, pool(), "10.233.64.0/18 Always Never")
	l.Create(t, file, "--skip", waits).Unchanged(t)
}

func TestFlannelPassesTraffic(t *testing.T) {
	l := upWithDecoys(t)
	logsOnFailure(t, l, "kube-flannel", "app=flannel")
	file := l.Config(t, "network: {plugin: flannel}")
	l.Create(t, file)
	server := passesTraffic(t, l, "flannel.1")
	l.Create(t, file).Unchanged(t)

	direct := []string{"create", "cluster", "-a", harness.Artifact(t), "-f", l.Config(t, "network: {plugin: flannel, flannel: {directRouting: true}}")}
	stage(t, "an edit that cuts the traffic is taken back", func(t *testing.T) {
		for _, node := range decoyedNodes {
			// As a cloud's network does, this drops what comes from a pod's address.
			l.SSH(t, node, "iptables -t raw -A PREROUTING -i eth0 -s 10.233.64.0/18 -j DROP")
		}
		run := l.TryKK(t, direct...)
		t.Log(run.Stderr)
		run.Expect(t, 1, "the traffic of pods to pass as before", "back on its old settings")
		l.Fetches(t, "client", "http://server.default.svc.cluster.local:8080", "server")
		l.Create(t, file).Unchanged(t)
	})
	stage(t, "and stays where the network allows it", func(t *testing.T) {
		for _, node := range decoyedNodes {
			l.SSH(t, node, "iptables -t raw -F PREROUTING")
		}
		l.KK(t, direct...)
		expect.Contains(t, l.SSH(t, "node1", "ip route get "+server), "dev eth0")
		l.KK(t, direct...).Unchanged(t)
	})
	leavesNothing(t, l, file, "flannel")
}

func TestLocalVolumesKeepTheirData(t *testing.T) {
	l := harness.Up(t, 1)
	logsOnFailure(t, l, "local-path-storage", "app=local-path-provisioner")
	file := l.Config(t, "storage: {openebs: {basePath: /srv/volumes}}")
	l.Create(t, file, "--with-local-storage")
	l.Apply(t, `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  restartPolicy: Never
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers:
  - {name: writer, image: "`+harness.Busybox+`", command: [sh, -c, "echo kept >/data/text"], volumeMounts: [{name: data, mountPath: /data}]}
`)
	l.Kubectl(t, "wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=2m", "pod/writer")
	l.Create(t, file).Unchanged(t)
	l.KK(t, "delete", "cluster", "-f", file, "--all").Expect(t, 0, "kept the local volumes in /srv/volumes")
	expect.Equal(t, l.SSH(t, "node1", "cat /srv/volumes/*/text"), "kept")
}

// Cilium's images may be empty ones: no pod is waited for.
func TestCiliumIsAccepted(t *testing.T) {
	l := harness.Up(t, 1)
	file, waits := l.Config(t, "network: {plugin: cilium}\nkubernetes: {disableKubeProxy: true}"), "network/ready,nodes,dns"
	l.Create(t, file, "--skip", waits)
	l.Create(t, file, "--skip", waits).Unchanged(t)
	expect.Equal(t, l.Kubectl(t, "get", "-n", "kube-system", "configmap/cilium-config", "-o", "jsonpath={.data.ipam} {.data.kube-proxy-replacement}"), "kubernetes true")

	held := strings.Fields(l.SSH(t, "node1", "ctr -n k8s.io images list -q"))
	run := strings.Fields(l.Kubectl(t, "get", "-A", "daemonsets,deployments,jobs", "-l", "app.kubernetes.io/part-of=cilium", "-o", "jsonpath={..image}"))
	expect.Contains(t, strings.Join(run, " "), "/cilium:", "/operator-generic:")
	expect.Contains(t, strings.Join(held, " "), run...)
}
