//go:build e2e

package e2e

import (
	"os"
	"testing"

	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

func upload(t *testing.T, node, local, dest string) {
	t.Helper()
	f, err := os.Open(local)
	expect.NoError(t, err)
	defer f.Close()
	cmd := harness.Command("ssh", node, "install /dev/stdin "+dest)
	cmd.Stdin = f
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestLocal(t *testing.T) {
	l := harness.Up(t, 1)
	upload(t, "node1", harness.Binary(t), "/root/kk")
	upload(t, "node1", harness.Artifact(t), "/root/artifact.tar")
	// Only the test can log in, so kk cannot be using SSH.
	l.SSH(t, "node1", "iptables -A INPUT -i lo -p tcp --dport 22 -j REJECT")

	const create = "./kk create cluster --local -a artifact.tar --yes"
	l.SSH(t, "node1", create+" --with-kubernetes "+config.DefaultKubernetesVersion[1:]+" --with-security-enhancement")
	expect.NoError(t, l.Ready("bare-1"))
	l.Pod(t, "web", "bare-1")
	l.Kubectl(t, "expose", "pod", "web", "--port=8080")
	l.Fetches(t, "web", "http://web.default.svc.cluster.local:8080", "web")
	expect.Contains(t, l.SSH(t, "node1", "kubectl --kubeconfig kubekeel/config-local get nodes"), "bare-1")

	t.Log("--with-security-enhancement takes effect")
	_, err := l.TryKubectl("get", "--raw", "/debug/pprof/cmdline")
	expect.Error(t, err, "NotFound")
	expect.Contains(t, l.SSH(t, "node1", "ss -lnt"), "127.0.0.1:10257", "127.0.0.1:10259")
	expect.Contains(t, l.Kubectl(t, "get", "--raw", "/api/v1/nodes/bare-1/proxy/configz"), `"tlsMinVersion":"VersionTLS12"`)
	l.SSH(t, "node1", "grep -q /namespaces/default/services /var/log/kubernetes/audit/audit.log")

	expect.Contains(t, l.SSH(t, "node1", create), " 0 changed")
	l.SSH(t, "node1", "./kk delete cluster --local --all --yes")
	l.SSH(t, "node1", "! pgrep -x 'kubelet|kube-apiserver|containerd' && [ ! -e /etc/kubernetes/admin.conf ]")
}
