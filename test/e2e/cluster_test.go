//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// TestCluster follows one cluster from bare hosts to deletion and back.
func TestCluster(t *testing.T) {
	nodes := []string{"node1", "node2", "node3"}
	l := harness.Up(t, 3)
	file := l.Config(t, "")
	l.SSH(t, "node2", `echo '/swapfile none swap sw 0 0' >>/etc/fstab`)
	// What was on a host before kk must be there after it.
	const usersRule = `nft add table ip users; nft add chain ip users mine; nft add rule ip users mine tcp dport 9 accept`
	l.SSH(t, "node2", usersRule)

	bare := map[string]string{}
	for _, node := range nodes {
		bare[node] = l.Disk(t, node)
	}
	areBare := func(t *testing.T) {
		t.Helper()
		for _, node := range nodes {
			if diff := action.Diff(node, bare[node]+"\n", l.Disk(t, node)+"\n"); diff != "" {
				t.Errorf("the host is not as it was:\n%s", diff)
			}
		}
	}
	create := func(t *testing.T, file string, flags ...string) harness.Run {
		return l.TryKK(t, append([]string{"create", "cluster", "-f", file, "-a", harness.Artifact(t)}, flags...)...)
	}

	stage(t, "a dry run changes nothing", func(t *testing.T) {
		create(t, file, "--dry-run", "--exit-code").
			Expect(t, 5, "+10.77.0.12 node2.cluster.local node2", "$ kubeadm init", "$ kubeadm join", "+kind: ClusterConfiguration")
		areBare(t)
	})

	stage(t, "bad input is refused before any change", func(t *testing.T) {
		create(t, l.Config(t, "network: {plugin: brige}")).Expect(t, 2, "spec.network.plugin", "bridge")
		create(t, l.Config(t, "kubernetes: {version: v1.32.1}")).Expect(t, 2, "not v1.32.1")
		create(t, l.Config(t, "loadBalancer: {version: 0.14.9}")).Expect(t, 2, "chart metallb 0.14.9", "missing")
		l.Do(t, "stop", "node3")
		create(t, l.Config(t, "ssh: {timeout: 5}")).Expect(t, 3, "node3", "10.77.0.13")
		l.Do(t, "start", "node3")
		areBare(t)
	})

	stage(t, "create gives three Ready nodes", func(t *testing.T) {
		kubeconfig := filepath.Join(l.WorkDir, "config-lab")
		l.Create(t, file).Expect(t, 0, "The kubeconfig is "+kubeconfig)
		expect.NoError(t, l.Ready(nodes...))
		info, err := os.Stat(kubeconfig)
		expect.NoError(t, err)
		expect.Equal(t, info.Mode().Perm(), 0o600)

		// The workstation has no kubectl of its own, so it borrows the master's.
		program, err := harness.Command("ssh", "node1", "cat /usr/local/bin/kubectl").Output()
		expect.NoError(t, err)
		kubectl := filepath.Join(t.TempDir(), "kubectl")
		expect.NoError(t, os.WriteFile(kubectl, program, 0o700))
		nodeNames, err := l.TryExec(kubectl, "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "get", "nodes", "-o", "name")
		expect.NoError(t, err)
		expect.Equal(t, nodeNames, "node/node1\nnode/node2\nnode/node3")

		expect.Equal(t, l.SSH(t, "node2", "hostname; cat /etc/hostname"), "node2\nnode2")
		expect.Equal(t, l.SSH(t, "node2", "grep swap /etc/fstab"), "#kubekeel /swapfile none swap sw 0 0")
		expect.Equal(t, l.SSH(t, "node2", "ls /usr/local/bin | grep ^kube"), "kubeadm\nkubelet")
		pinned := l.SSH(t, "node2", `ctr -n k8s.io images ls -q 'labels."io.cri-containerd.pinned"==pinned'`)
		expect.Contains(t, pinned, "kube-proxy", "pause", "coredns")
		expect.Lacks(t, l.SSH(t, "node2", "ctr -n k8s.io images ls -q"), "apiserver", "etcd")
		expect.Contains(t, l.Kubectl(t, "-n", "kube-system", "get", "configmap", "kube-proxy", "-o", "yaml"), "mode: nftables", "maxPerCore: 0")
		expect.Lacks(t, l.SSH(t, "node1", "kubeadm token list"), "Made by kk")
	})

	stage(t, "its keys and ports are guarded", func(t *testing.T) { guardsItsKeys(t, l) })

	podsWork := func(t *testing.T, suffix string) {
		t.Helper()
		client, server := "client"+suffix, "server"+suffix
		l.Pod(t, client, "node2")
		address := l.Pod(t, server, "node3")
		l.Kubectl(t, "expose", "pod", server, "--port=80", "--target-port=8080")
		l.Fetches(t, client, "http://"+address+":8080", server)
		l.Fetches(t, client, "http://"+server+".default.svc.cluster.local", server)
	}
	stage(t, "a pod reaches another node's pod, by address and by name", func(t *testing.T) {
		podsWork(t, "")
		// The workstation has no route to pods, so only a masqueraded ping gets its answer.
		l.Kubectl(t, "exec", "client", "--", "ping", "-c1", "-W5", "10.77.0.1")
	})

	stage(t, "a NodePort answers on every address of a node", func(t *testing.T) {
		port := l.Kubectl(t, "expose", "pod", "server", "--name=outside", "--type=NodePort", "--port=8080", "-o", "jsonpath={..nodePort}")
		l.SSH(t, "node2", "ip address add 10.77.0.112/32 dev lo")
		l.Fetches(t, "client", "http://10.77.0.112:"+port, "server")
		l.SSH(t, "node2", "ip address delete 10.77.0.112/32 dev lo")
	})

	stage(t, "a second create changes and restarts nothing", func(t *testing.T) {
		processes := func() (all string) {
			for _, node := range nodes {
				all += l.SSH(t, node, `systemctl show -p MainPID containerd kubelet kubekeel-bridge; ctr -n k8s.io tasks ls | sort`) + "\n"
			}
			return all
		}
		before := processes()
		l.Create(t, file).Unchanged(t)
		l.Create(t, file, "--dry-run", "--exit-code").Unchanged(t)
		if diff := action.Diff("processes", before, processes()); diff != "" {
			t.Error(diff)
		}
	})

	stage(t, "a worker comes back after a power cut", func(t *testing.T) {
		l.Do(t, "stop", "node3")
		l.Do(t, "start", "node3")
		// The node still looks Ready from before the cut, so a new pod is the proof.
		podsWork(t, "-after")
		harness.Eventually(t, "the nodes", func() error { return l.Ready(nodes...) })
		expect.Equal(t, l.SSH(t, "node3", "hostname; cat /proc/sys/net/ipv4/ip_forward"), "node3\n1")
		l.Create(t, file).Unchanged(t)
	})

	stage(t, "a file for another cluster is refused", func(t *testing.T) {
		text, err := os.ReadFile(file)
		expect.NoError(t, err)
		other := l.File(t, "other.yaml", strings.Replace(string(text), "name: lab", "name: other", 1))
		l.TryKK(t, "delete", "cluster", "-f", other).Expect(t, 4, "belongs to kk's cluster lab")
		create(t, l.Config(t, "network: {kubeServiceCIDR: 10.96.0.0/16}")).Expect(t, 2, "network.kubeServiceCIDR cannot change")
	})

	stage(t, "delete, then create, works again", func(t *testing.T) {
		l.KK(t, "delete", "cluster", "-f", file)
		l.SSH(t, "node2", "systemctl is-active containerd && ! test -e /usr/local/bin/kubelet")
		l.Create(t, file)
		podsWork(t, "")
	})

	stage(t, "a reimaged master does not start a second cluster", func(t *testing.T) {
		l.Do(t, "reimage", "node1")
		create(t, file).Expect(t, 3, "kk hosts forget")
		l.KK(t, "hosts", "forget", "node1", "-f", file)
		bare["node1"] = l.Disk(t, "node1")
		for _, flags := range [][]string{nil, {"--ignore-err"}, {"--skip", "survey"}} {
			create(t, file, flags...).Expect(t, 4, "will not start a second cluster", "node2")
		}
	})

	stage(t, "delete --all leaves the hosts as they were", func(t *testing.T) {
		l.KK(t, "delete", "cluster", "-f", file, "--all")
		areBare(t)
		for _, node := range nodes {
			expect.Lacks(t, l.SSH(t, node, "ps -eo comm"), "containerd", "kube", "coredns", "node-cache", "sleep")
		}
		l.KK(t, "delete", "cluster", "-f", file, "--all").Unchanged(t)
	})
}
