//go:build e2e

package e2e

import (
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// byHand makes a cluster with kubeadm alone, on a host that has its programs and images.
const byHand = `set -e
kubeadm reset --force --skip-phases remove-etcd-member
rm -r /var/lib/kubekeel /var/lib/etcd /etc/kubernetes/*.yaml
sed -i "/^# Written by kk/d" /etc/systemd/system/kubelet.service.d/10-kubeadm.conf
systemctl daemon-reload
tag() { ctr -n k8s.io images list -q | sed -n "s|.*/$1:||p"; }
cat >/root/kubeadm.yaml <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 10.77.0.11}
nodeRegistration: {taints: [], imagePullPolicy: Never}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short)
etcd: {local: {imageTag: $(tag etcd)}}
dns: {imageTag: $(tag coredns)}
networking: {serviceSubnet: 10.96.0.0/16, podSubnet: 10.233.64.0/18, dnsDomain: corp.internal}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failCgroupV1: false
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
YAML
kubeadm init --config /root/kubeadm.yaml --skip-phases preflight`

func TestDeployOnAClusterThatKKDidNotBuild(t *testing.T) {
	l := harness.Up(t, 1)
	l.Create(t, l.Config(t, "kubernetes: {nodelocaldns: false}"))
	l.SSH(t, "node1", byHand)
	file := l.Config(t, "loadBalancer: {type: metallb}")
	deploy := func(flags ...string) harness.Run {
		return l.KK(t, append([]string{"deploy", "-f", file, "-a", harness.Artifact(t)}, flags...)...)
	}
	kubelet := func() string {
		return l.SSH(t, "node1", "systemctl show -P MainPID kubelet; md5sum /var/lib/kubelet/config.yaml")
	}
	l.TryKK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t)).Expect(t, 4, "kk did not build", "kk adopt", "kk deploy")

	before := kubelet()
	deploy().Expect(t, 0, "kubeadm upgrade will rewrite CoreDNS", "--reconfigure-kubelets")
	expect.Equal(t, kubelet(), before)
	l.Pod(t, "web", "node1")
	resolves(t, l, "web", "10.96.0.10", "coredns.kube-system.svc.corp.internal", "10.96.0.3")
	l.Apply(t, balancedService("web", 80))
	answersAt(t, l, "10.77.0.11")
	deploy().Unchanged(t)

	file = l.Config(t, "dns: {keepKubeDNSService: false}")
	deploy("dns").Expect(t, 0, "the Service kube-dns stays, since the kubelets of node1 point at 10.96.0.10")
	deploy("dns", "--reconfigure-kubelets")
	l.Pod(t, "later", "node1")
	resolves(t, l, "later", "169.254.25.10", "kubernetes.default.svc.corp.internal", "10.96.0.1")
	expect.Lacks(t, l.Kubectl(t, "-n", "kube-system", "get", "services", "-o", "name"), "kube-dns")
	deploy("dns", "--reconfigure-kubelets").Unchanged(t)
}
