//go:build e2efull

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

var moreEdits = []badEdit{
	refused("kubernetes: {apiserverArgs: [no-such-flag=1]}", "unknown flag: --no-such-flag"),
	refused("kubernetes: {apiserverArgs: [event-ttl=soon]}", "event-ttl in kubernetes.apiserverArgs"),
	refused("kubernetes: {apiserverArgs: [etcd-prefix=/other]}", "etcd-prefix in kubernetes.apiserverArgs cannot change"),
	refused("kubernetes: {controllerManagerArgs: [node-monitor-grace-period=long]}", "node-monitor-grace-period in kubernetes.controllerManagerArgs"),
	refused("kubernetes: {schedulerArgs: [leader-elcet=false]}", "leader-elcet in kubernetes.schedulerArgs"),
	refused("kubernetes: {kubeletArgs: [root-dir=/data/kubelet]}", "root-dir in kubernetes.kubeletArgs cannot change"),
	refused("kubernetes: {kubeletConfiguration: {imageGCHighThresholdPercent: 200}}", "imageGCHighThresholdPercent"),
	refused("kubernetes: {kubeProxyConfiguration: {mode: magic}}", "kube-proxy", "magic"),
	refused("kubernetes: {containerRuntimeEndpoint: 'unix:///run/other.sock'}", "kubernetes.containerRuntimeEndpoint cannot change"),
	refused("kubernetes: {dnsDomain: other.local}", "kubernetes.dnsDomain cannot change"),
	refused("etcd: {dataDir: /data/etcd}", "etcd.dataDir cannot change"),
	refused("etcd: {extraArgs: [--quota-backend-bytes=lots]}", "etcd.extraArgs"),
	refused("etcd: {extraArgs: [--force-new-cluster=true]}", "force-new-cluster"),
	refused("controlPlaneEndpoint: {domain: api.other}", "controlPlaneEndpoint's domain and port cannot change"),
	undone("etcd: {extraArgs: [--auto-compaction-mode=sometimes]}", "etcd exits as it starts", "auto-compaction-mode", "back on its old settings"),
	undone("kubernetes: {controllerManagerArgs: [controllers=nonsense]}", "kube-controller-manager exits as it starts", "nonsense", "back on its old settings"),
	undone("kubernetes: {kubeletConfiguration: {systemReserved: {memory: 900Gi}}}", "kubelet exits as it starts", "invalid Node Allocatable", "back on its old settings"),
	undone("kubernetes: {kubeletArgs: [hostname-override=stranger]}", "back on its old settings"),
	undone("kubernetes: {kubeProxyConfiguration: {conntrack: {maxPerCore: 9999999}}}", "kube-proxy exits as it starts", "back on its old settings"),
	undone("dns: {coredns: {additionalConfigs: nonsense}}", "coredns on", "nonsense"),
	undone("loadBalancer: {values: {controller: {logLevel: loud}}}", "controller on", "back on its old settings"),
}

var moreDamage = []damage{
	{"node2", "sed -i 's/- --allow-privileged=true/&\\n    - --event-ttl=5m/' " + manifests + "kube-apiserver.yaml", "", "-    - --event-ttl=5m"},
	{"node3", "sed -i 's/- --allow-privileged=true/&\\n    - --anonymous-auth=false/' " + manifests + "kube-apiserver.yaml", "kube-apiserver on node3 is not Ready", "--anonymous-auth=false"},
	{"node1", "sed -i 's/--leader-elect=/--leader-elcet=/' " + manifests + "kube-controller-manager.yaml", "unknown flag: --leader-elcet", "--leader-elcet"},
	{"node2", "rm /etc/kubernetes/scheduler.conf /etc/kubernetes/pki/sa.pub", "", "scheduler.conf"},
	{"node4", "systemctl stop containerd", "containerd.service is not running on node4", "systemctl start containerd"},
	{"node4", "echo 'nonsense [' >>/etc/containerd/config.toml; systemctl restart containerd; true", "containerd on node4 has exited", "-nonsense"},
	{"node4", "systemctl disable kubelet", "", "systemctl enable kubelet"},
	{"node4", "rm /usr/local/bin/kubelet; systemctl restart kubelet", "kubelet on node4 has exited", "/usr/local/bin/kubelet"},
	{"node3", "sed -i 's/^maxPods:.*/maxPods: banana/' /var/lib/kubelet/config.yaml; systemctl restart kubelet", "kubelet on node3 has exited", "-maxPods: banana"},
	{"node4", "rm " + manifests + "haproxy.yaml", "haproxy.yaml is missing on node4", "haproxy"},
	{"node2", "echo ETCD_LOG_LEVEL=loud >>/etc/etcd.env; systemctl restart etcd", "etcd on node2 has exited", "ETCD_LOG_LEVEL"},
	// systemd calls this one active most of the time.
	{"node3", "cd /usr/local/bin; rm etcd; printf '#!/bin/sh\\nsleep 4; exit 1' >etcd; chmod +x etcd; systemctl restart etcd; sleep 13", "etcd on node3 has exited", "/usr/local/bin/etcd"},
	{"node3", "systemctl stop kubekeel-bridge; ip route flush proto 107", "kubekeel-bridge.service is not running on node3", "systemctl start kubekeel-bridge"},
	{"node4", "rm /opt/cni/bin/bridge /etc/cni/net.d/*", "", "/opt/cni/bin/bridge"},
	{"node4", "ctr -n k8s.io images ls -q | grep kube-proxy | xargs ctr -n k8s.io images rm", "", "import registry.k8s.io/kube-proxy"},
	{"node1", inSystem + "delete daemonset kube-proxy", "kube-proxy is not deployed", "deploy kube-proxy anew"},
	{"node1", inSystem + "get configmap kube-proxy -o yaml | sed 's/masqueradeAll: false/masqueradeAll: true/' | kubectl replace -f -", "", "-  masqueradeAll: true"},
	{"node1", inSystem + "delete configmap kubelet-config kubeadm-config", "", "make the ConfigMap kube-system/kubeadm-config anew"},
	{"node1", inSystem + "delete service coredns", "kube-system/coredns is missing", "+kind: Service"},
	{"node1", inSystem + "scale deployment coredns --replicas=0", "kube-system/coredns has 0 of 0", "+  replicas: 2"},
	{"node1", "kubectl --namespace metallb-system delete daemonset --all", "", "+kind: DaemonSet"},
	{"node1", `kubectl patch service site --type=merge --patch '{"spec":{"selector":{"app":"other"}}}'`, "", "-    app: other"},
}

// lookupsPod says, twice a second, whether it can look up a name.
const lookupsPod = `
apiVersion: v1
kind: Pod
metadata: {name: lookups}
spec:
  nodeName: node3
  containers:
  - {name: ask, image: ` + harness.Busybox + `, command: [sh, -c, "while sleep 0.5; do timeout 2 nslookup -type=a kubernetes.default.svc.cluster.local >/dev/null && echo found || echo lost; done"]}
`

// TestEditsAndDamage makes each bad edit and act of damage, in a seeded order, while a client writes and looks up names.
func TestEditsAndDamage(t *testing.T) {
	masters := []string{"node1", "node2", "node3"}
	c := upRunning(t, 4, 3, roles("kubekey", three, three, "node4"))
	c.Apply(t, lookupsPod)
	writes := startWriting(t, c.Lab, masters...)

	type trouble struct {
		name string
		run  func(*testing.T)
	}
	var all []trouble
	for _, e := range slices.Concat(firstEdits, moreEdits) {
		all = append(all, trouble{e.edit, func(t *testing.T) { c.survives(t, e) }})
	}
	for _, d := range slices.Concat(firstDamage, moreDamage) {
		all = append(all, trouble{d.script, func(t *testing.T) { c.isMendedOf(t, d) }})
	}
	seed, random := seeded()
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for _, each := range all {
		if !t.Run(each.name, each.run) {
			// The others need a healthy cluster.
			c.Create(t, c.file)
		}
	}
	lookups := c.Kubectl(t, "logs", "lookups")
	t.Logf("seed %d, %d cases; writes: %s; lookups: %d found, %d lost", seed, len(all), writes(), strings.Count(lookups, "found"), strings.Count(lookups, "lost"))
}

const encryptionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}}, {identity: {}}]}]`

// TestALongOutageOfEtcd waits until the kubelet holds the API server back for over a minute.
func TestALongOutageOfEtcd(t *testing.T) {
	c := upRunning(t, 2, 1, roles("kubekey", "node1", "node1", "node2"))
	const outage = `systemctl stop etcd; pkill -KILL -x kube-apiserver
		until journalctl -qu kubelet --since -5s | grep -q 'back-off 1m20s restarting failed container=kube-apiserver'; do sleep 1; done`
	c.SSH(t, "node1", outage+"; systemctl start etcd")
	c.Create(t, c.file).Expect(t, 0, "restart the kubelet, and kube-apiserver")
	expect.Equal(t, health(t, c.Lab, c.file).Healthy, true)
	c.Create(t, c.file).Unchanged(t)
}

// TestOneBadEditTimeAndAgain goes on until the kubelet would hold the old manifest back for longer than kk waits.
func TestOneBadEditTimeAndAgain(t *testing.T) {
	c := upRunning(t, 2, 1, roles("kubekey", "node1", "node1", "node2"))
	bad := c.create(t, c.edited(t, "kubernetes: {controllerManagerArgs: [controllers=nonsense]}"))
	for range 7 {
		run := c.TryKK(t, bad...)
		t.Logf("exit %d in %.0f s", run.Exit, run.Summary().Seconds)
		run.Expect(t, 1, "kube-controller-manager exits as it starts", "back on its old settings")
	}
	isHealthy(t, c.Lab, c.file, 1)
}

// An API server reads its tokens only as it starts, so the restart of etcd is the first to show that they are spoilt.
func TestAPIServerThatDoesNotFollowEtcd(t *testing.T) {
	const tokens = "/etc/kubernetes/tokens.csv"
	c := running{Lab: harness.Up(t, 1), spec: roles("kubeadm", "node1", "node1", "node1") + "kubernetes: {apiserverArgs: [token-auth-file=" + tokens + "]}\n"}
	c.SSH(t, "node1", "mkdir -p /etc/kubernetes; echo token,user,1 >"+tokens)
	c.Create(t, c.Config(t, c.spec))

	c.SSH(t, "node1", "echo token >"+tokens)
	edit := c.create(t, c.edited(t, "etcd: {extraArgs: [--auto-compaction-retention=2]}"), "--timeout-scale=0.25")
	c.TryKK(t, edit...).Expect(t, 1, "etcd is healthy, but kube-apiserver is not", "must have at least 3 columns")
}

// TestSettingsWithFiles also has the cases of kubeadm's etcd, and of a pool that is a node's address.
func TestSettingsWithFiles(t *testing.T) {
	c := upRunning(t, 3, 1, roles("kubeadm", "node1", "node1", "node2, node3"))

	stage(t, "a file that a flag names is mounted, and encryption is not dropped", func(t *testing.T) {
		_, err := c.TryRead("node1", encryptionConfig, "cat >/etc/kubernetes/encryption.yaml")
		expect.NoError(t, err)
		c.spec += "kubernetes: {apiserverArgs: [encryption-provider-config=/etc/kubernetes/encryption.yaml]}\n"
		plain := c.file
		c.file = c.Config(t, c.spec)
		c.Create(t, c.file)
		c.Kubectl(t, "create", "secret", "generic", "sealed", "--from-literal=word=swordfish")
		c.TryKK(t, c.create(t, plain)...).Expect(t, 2, "the file lacks encryption-provider-config", "1 objects")
	})

	// An API server without the key starts, and never becomes ready.
	_, err := c.TryRead("node1", strings.Replace(encryptionConfig, "one, secret: MDEy", "two, secret: MTEy", 1), "cat >/etc/kubernetes/other.yaml")
	expect.NoError(t, err)
	wrongKey := c.create(t, c.edited(t, "kubernetes: {apiserverArgs: [encryption-provider-config=/etc/kubernetes/other.yaml]}"))
	const runsWithIt = "pgrep -af '^kube-apiserver.*/other.yaml' | grep -e --secure-port"

	stage(t, "Ctrl-C puts the old manifest back", func(t *testing.T) {
		kk := c.KKCommand(t, wrongKey...)
		expect.NoError(t, kk.Start())
		c.SSH(t, "node1", "timeout 120 sh -c "+remote.Quote("until "+runsWithIt+"; do sleep 0.2; done"))
		expect.NoError(t, kk.Process.Signal(os.Interrupt))
		expect.Error(t, kk.Wait(), "exit status 130")
		c.SSH(t, "node1", "! test -e /etc/kubernetes/previous-manifests")
		c.Kubectl(t, "get", "secret", "sealed")
	})

	stage(t, "after a kill, the good file does", func(t *testing.T) {
		c.Interrupt(t, wrongKey, "node1", runsWithIt, func() {})
		c.Create(t, c.file).Expect(t, 0, "an interrupted change to kube-apiserver is taken back")
		c.Kubectl(t, "get", "secret", "sealed")
	})

	for _, e := range []badEdit{
		refused("etcd: {extraArgs: [--no-such-flag=1]}", "flag provided but not defined", "etcd.extraArgs"),
		undone("etcd: {extraArgs: [--auto-compaction-mode=sometimes]}", "etcd exits as it starts", "back on its old settings"),
		undone("kubernetes: {kubeletConfiguration: {staticPodPath: /etc/nowhere}}", "back on its old settings"),
	} {
		stage(t, e.edit, func(t *testing.T) { c.survives(t, e) })
	}
	for _, d := range []damage{
		{"node1", "rm " + manifests + "etcd.yaml", "etcd.yaml is missing on node1", ""},
		{"node1", "rm /etc/kubernetes/admin.conf", "node1 has lost kubectl or /etc/kubernetes/admin.conf", "admin.conf"},
		{"node3", "rm /etc/kubernetes/kubelet.conf", "node3 is not part of the cluster", "kubeadm join"},
	} {
		stage(t, d.script, func(t *testing.T) { c.isMendedOf(t, d) })
	}

	stage(t, "status goes the way of a pod", func(t *testing.T) {
		c.SSH(t, "node2", "iptables -I FORWARD -j DROP")
		expect.Contains(t, strings.Join(health(t, c.Lab, c.file).Problems, "\n"), "a pod on node2 cannot")
		c.SSH(t, "node2", "iptables -D FORWARD -j DROP")
	})

	stage(t, "the node whose address Services use stays", func(t *testing.T) {
		file := c.edited(t, "loadBalancer: {addresses: [10.77.0.12/32]}")
		c.Create(t, file)
		c.Apply(t, balancedService("web", 80))
		c.Kubectl(t, "wait", "--for=jsonpath={.status.loadBalancer.ingress[0].ip}=10.77.0.12", "service/web")
		c.TryKK(t, "delete", "node", "node2", "-f", file).Expect(t, 4, "is MetalLB's pool", "default/web")
	})

	stage(t, "status tells of a control plane that has no power", func(t *testing.T) {
		file := c.edited(t, "ssh: {timeout: null}")
		c.Do(t, "stop", "node1")
		start := time.Now()
		expect.Contains(t, health(t, c.Lab, file).Problems[0], "node1 does not answer over SSH")
		t.Logf("kk status took %.1f s", time.Since(start).Seconds())
	})
}
