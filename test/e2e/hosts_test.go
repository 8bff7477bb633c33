//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
	"github.com/kubekeel/kubekeel/test/mirror"
)

// lockDown leaves ops a password only, a umask of 077 everywhere, and no way in but through node3.
const lockDown = `rm /home/ops/.ssh/authorized_keys
sed -i '1i umask 077' /home/ops/.bashrc
echo 'Defaults umask=0077' >/etc/sudoers.d/umask
sed -i 's/^Subsystem.*/& -u 077/; $a DenyUsers ops@10.77.0.1' /etc/ssh/sshd_config
systemctl restart ssh`

const workstationRegistry = "10.77.0.1:5443"

const hostsSpec = `ssh: {user: ops, password: kubekeel, jump: ops@10.77.0.13}
hosts:
- {name: node1, address: 10.77.0.11}
- {name: node2, address: 10.77.0.12, labels: {disk: fast}, taints: ["dedicated=db:PreferNoSchedule"]}
system:
  timezone: Asia/Tokyo
  preInstall:
  - {name: first, bash: 'echo "pre $(cat word) $(ls /etc/kubernetes/kubelet.conf)" >>/var/log/hooks', materials: [word]}
  postClusterInstall:
  - {name: count, role: master, bash: 'echo "cluster $(kubectl get nodes -o name | wc -l)" >>/var/log/hooks'}
  postInstall:
  - {name: last, bash: 'echo post >>/var/log/hooks'}
registry:
  registryMirrors: ["https://` + workstationRegistry + `"]
  auths:
    "` + workstationRegistry + `": {username: ops, password: 007700, caFile: registry.crt}
kubernetes:
  maxPods: 57
  audit: {enabled: true}
  apiserverCertExtraSans: [api.example]
  featureGates: {CPUManagerPolicyAlphaOptions: true}
  apiserverArgs: [service-node-port-range=20000-22000]
  controllerManagerArgs: [node-monitor-grace-period=61s]
  schedulerArgs: [leader-elect=false]
  kubeletArgs: ["--node-labels=from=args"]
  kubeletConfiguration: {containerLogMaxFiles: 7}
  kubeProxyConfiguration: {metricsBindAddress: "0.0.0.0:10269"}`

// startWorkstationRegistry serves the real registry with a login, and with the certificate registry.crt.
func startWorkstationRegistry(t *testing.T, l *harness.Lab) {
	cert, key := l.File(t, "registry.crt", ""), l.File(t, "registry.key", "")
	if out, err := exec.Command("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=registry",
		"-addext", "subjectAltName=IP:10.77.0.1", "-out", cert, "-keyout", key).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte("007700"), bcrypt.MinCost)
	expect.NoError(t, err)
	config := l.File(t, "registry.yaml", fmt.Sprintf(
		"version: 0.1\nstorage: {inmemory: {}}\nauth: {htpasswd: {realm: lab, path: %q}}\nhttp: {addr: %q, tls: {certificate: %q, key: %q}}\n",
		l.File(t, "htpasswd", "ops:"+string(hash)), workstationRegistry, cert, key))
	cmd := harness.Command("exec", "--", mirror.RegistryProgram, "serve", config)
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	})
}

// TestHosts builds one cluster as a sudo user through a jump host, and looks for the effect of each setting.
func TestHosts(t *testing.T) {
	l := harness.Up(t, 3)
	l.SSH(t, "node1", lockDown)
	l.SSH(t, "node2", lockDown)
	l.File(t, "word", "one")
	startWorkstationRegistry(t, l)
	direct := l.Config(t, strings.Replace(hostsSpec, ", jump: ops@10.77.0.13", "", 1), "--nodes", "2")
	l.TryKK(t, "precheck", "-f", direct).Expect(t, 3)

	file := l.Config(t, hostsSpec, "--nodes", "2")
	l.Create(t, file).Expect(t, 0, "ssh -N -J ops@10.77.0.13")
	expect.NoError(t, l.Ready("node1", "node2"))

	t.Run("modes", func(t *testing.T) {
		expect.Equal(t, l.SSH(t, "node2", "stat -c %a /usr/local/bin/kubelet /opt/cni/bin /etc/hosts /etc/containerd/config.toml | xargs"), "755 755 644 600")
	})
	t.Run("nodes", func(t *testing.T) {
		expect.Equal(t, l.Kubectl(t, "get", "node", "node2", "-o",
			"jsonpath={.metadata.labels.disk} {.metadata.labels.from} {.spec.taints[?(@.key=='dedicated')].value} {.status.capacity.pods}"), "fast args db 57")
		expect.Contains(t, l.Kubectl(t, "get", "--raw", "/api/v1/nodes/node2/proxy/configz"), `"containerLogMaxFiles":7`, `"CPUManagerPolicyAlphaOptions":true`, `"nodefs.available":"10%"`, `"imagefs.inodesFree":"5%"`)
		expect.Contains(t, l.SSH(t, "node2", "ss -lntp sport 10269"), "kube-proxy")
		expect.Equal(t, l.SSH(t, "node2", "date +%Z"), "JST")
	})
	t.Run("control plane", func(t *testing.T) {
		l.Kubectl(t, "create", "service", "nodeport", "low-port", "--tcp=80", "--node-port=20080")
		l.SSH(t, "node1", "grep -q low-port /var/log/kubernetes/audit/audit.log")
		expect.Contains(t, l.SSH(t, "node1", "pgrep -a kube-"), "--node-monitor-grace-period=61s", "--leader-elect=false")
		expect.Contains(t, l.Kubectl(t, "get", "--raw", "/metrics"), `kubernetes_feature_enabled{name="CPUManagerPolicyAlphaOptions",stage="ALPHA"} 1`)
		l.Kubectl(t, "--tls-server-name=api.example", "get", "--raw", "/version")
		_, err := l.TryKubectl("--tls-server-name=other.example", "get", "--raw", "/version")
		expect.Error(t, err, "not other.example")
	})
	t.Run("registry", func(t *testing.T) {
		l.SSH(t, "node1", "ctr -n k8s.io images push --local --skip-verify --user ops:007700 "+workstationRegistry+"/team/tool:1 "+harness.Busybox)
		// Both need the CA and the login, and the second the mirror too.
		for i, registry := range []string{workstationRegistry, "docker.io"} {
			l.Kubectl(t, "run", "pull"+strconv.Itoa(i), "--image="+registry+"/team/tool:1", "--image-pull-policy=Always", "--command", "--", "sleep", "1000")
		}
		l.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=1m", "pod/pull0", "pod/pull1")
	})
	t.Run("containerd", func(t *testing.T) {
		// As NVIDIA's toolkit writes it.
		l.SSH(t, "node2", "mkdir -p /etc/containerd/conf.d && echo 'version = 4' >/etc/containerd/conf.d/99-nvidia.toml && systemctl restart containerd")
		expect.Equal(t, l.SSH(t, "node2", "stat -c %a /etc/containerd/certs.d/"+workstationRegistry+"/hosts.toml"), "600")
		// These hosts cannot raise their hard limit.
		expect.Equal(t, l.Kubectl(t, "exec", "pull0", "--", "sh", "-c", "ulimit -Sn"), l.SSH(t, "node2", `awk '/open files/ { print ($5 < 1048576 ? $5 : 1048576) }' /proc/1/limits`))
	})
	t.Run("hooks", func(t *testing.T) {
		l.Create(t, file).Unchanged(t)
		expect.Equal(t, l.SSH(t, "node1", "cat /var/log/hooks"), "pre one \ncluster 2\npost")
		l.File(t, "word", "two")
		expect.Equal(t, l.Create(t, file).Summary().Changed, 2)
		expect.Equal(t, l.SSH(t, "node2", "cat /var/log/hooks"), "pre one \npost\npre two /etc/kubernetes/kubelet.conf")
	})
	t.Run("precheck", func(t *testing.T) {
		expect.Equal(t, verdicts(t, l.KK(t, "precheck", "-f", file)), "node1 is ours; node2 is ours")
	})
	t.Run("delete", func(t *testing.T) {
		l.KK(t, "delete", "cluster", "-f", file)
		expect.Equal(t, l.SSH(t, "node2", "date +%Z; hostname"), "UTC\nbare-2")
	})
}
