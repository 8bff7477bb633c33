//go:build e2efull

package e2e

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// cloudInit gives a host user data as Proxmox writes it. cloud-init asks no server for any.
const cloudInit = `echo 'datasource_list: [NoCloud]' >/etc/cloud/cloud.cfg.d/90-lab.cfg
echo 'network: {config: disabled}' >>/etc/cloud/cloud.cfg.d/90-lab.cfg
echo 'ssh_deletekeys: false' >>/etc/cloud/cloud.cfg.d/90-lab.cfg
mkdir -p /var/lib/cloud/seed/nocloud && cd /var/lib/cloud/seed/nocloud
echo 'instance-id: lab' >meta-data
printf '#cloud-config\nmanage_etc_hosts: true\n' >user-data`

// proxied names a proxy on which nothing listens, for logins and for units.
const proxied = `printf '%s=http://127.0.0.1:9\n' http_proxy https_proxy HTTPS_PROXY >>/etc/environment
echo DefaultEnvironment=https_proxy=http://127.0.0.1:9 >>/etc/systemd/system.conf && systemctl daemon-reload`

// TestHostsAsTheyCome uses a kubeadm that stores its own host's resolver for all nodes.
func TestHostsAsTheyCome(t *testing.T) {
	l := harness.Up(t, 2)
	spec := roles("kubekey", "node1", "node1", "node2")
	const kubernetes = "kubernetes: {kubeletArgs: [--root-dir=/data/kubelet]"
	file := l.Config(t, spec+kubernetes+"}")
	create := func(file string) []string {
		return []string{"create", "cluster", "-f", file, "-a", harness.Artifact(t, newer)}
	}

	stage(t, "folders that will not do are refused before any change", func(t *testing.T) {
		l.SSH(t, "node1", "mount --bind -o ro /usr/local /usr/local && mount -t tmpfs -o size=20m small /var/tmp && systemctl mask etcd")
		l.SSH(t, "node2", "mount -t tmpfs -o noexec hardened /opt")
		l.SSH(t, "node2", `mkdir -p /var/lib/containerd /run/layers/a /run/layers/b /run/layers/c && mv /etc/resolv.conf /etc/resolv.away &&
mount -t overlay -o lowerdir=/run/layers/a,upperdir=/run/layers/b,workdir=/run/layers/c overlay /var/lib/containerd`)
		run := l.TryKK(t, create(l.Config(t, strings.Replace(spec, "ssh: {", "ssh: {user: ops, password: kubekeel, ", 1)))...)
		run.Expect(t, 4, "/usr/local/bin cannot be written to", "/var/tmp has 20 MiB free", "/var/lib/containerd is on overlay", "etcd.service is masked", "/etc/resolv.conf is missing", "Mount /opt without noexec")
		run.Unchanged(t)
		l.SSH(t, "node1", "umount /usr/local /var/tmp && systemctl unmask etcd")
		l.SSH(t, "node2", "umount /opt /var/lib/containerd && mv /etc/resolv.away /etc/resolv.conf")
	})

	l.Do(t, "install", "node1", "systemd-resolved")
	l.Do(t, "install", "node2", "cloud-init")
	l.SSH(t, "node1", "systemctl enable --now systemd-resolved\n"+proxied)
	l.SSH(t, "node2", cloudInit+"\necho net.ipv4.ip_forward=0 >>/etc/sysctl.conf\n"+proxied)
	expect.Contains(t, l.SSH(t, "node1", "env; systemctl show-environment | sed s/^/unit:/"), "\nhttp_proxy=", "unit:https_proxy=")
	const ownFiles = "cat /etc/sysctl.conf /etc/cloud/templates/hosts.*"
	before := l.SSH(t, "node2", ownFiles)

	stage(t, "a new cluster's failure is quick, and names its cause", func(t *testing.T) {
		for _, c := range []badEdit{
			undone(kubernetes+", featureGates: {TTLAfterFinished: true}}", "TTLAfterFinished in kubernetes.featureGates"),
			undone(kubernetes+", apiserverArgs: [enable-admission-plugins=Nonsense]}", "kube-apiserver exits as it starts", "enable-admission-plugins in kubernetes.apiserverArgs"),
			undone(kubernetes+", kubeletConfiguration: {systemReserved: {memory: 900Gi}}}", "kubelet exits as it starts"),
		} {
			run := l.TryKK(t, create(l.Config(t, spec+c.edit))...)
			t.Logf("exit %d in %.0f s: %s", run.Exit, run.Summary().Seconds, run.Stderr)
			expect.Equal(t, run.Exit != 0, true)
			expect.Contains(t, run.Stderr, c.says...)
		}
	})

	stage(t, "the cluster works, with no host's proxy or resolver in it", func(t *testing.T) {
		l.KK(t, create(file)...)
		l.KK(t, create(file)...).Unchanged(t)
		// The harness's own kubectl would take the proxy.
		l.SSH(t, "node1", "sed -i /_proxy=/Id /etc/environment")
		serves(t, l, "node1", "node2")
		expect.Lacks(t, l.Kubectl(t, "get", "-n", "kube-system", "pods,configmaps", "-o", "yaml"), "127.0.0.1:9\n", "resolvConf")
		expect.Lacks(t, l.SSH(t, "node1", `for pid in $(pgrep -x 'containerd|kubelet|etcd'); do tr '\0' '\n' </proc/$pid/environ; done`), "127.0.0.1:9")
		expect.Contains(t, l.SSH(t, "node1", "cat /var/lib/kubelet/config.yaml"), "/run/systemd/resolve/resolv.conf")
	})

	stage(t, "it outlives sysctl --system and a reboot", func(t *testing.T) {
		expect.Equal(t, l.SSH(t, "node2", "sysctl -q --system 2>/dev/null; cat /proc/sys/net/ipv4/ip_forward"), "1")
		l.Do(t, "stop", "node2")
		l.Do(t, "start", "node2")
		expect.Contains(t, l.SSH(t, "node2", "cloud-init status --wait >/dev/null; cat /etc/hosts"), "manage_etc_hosts", "lb.kubesphere.local")
		isHealthy(t, l, file, 1)
		l.KK(t, create(file)...).Unchanged(t)
	})

	stage(t, "deleting finds the kubelet's data, whatever the file says", func(t *testing.T) {
		l.Pod(t, "holder", "node2")
		l.SSH(t, "node2", "findmnt -rn | grep /data/kubelet/pods")
		l.KK(t, "delete", "cluster", "--all", "-f", l.Config(t, spec))
		for _, node := range l.Hosts() {
			expect.Equal(t, l.SSH(t, node, "findmnt -rn | grep ^/data; find /data ! -type d"), "")
		}
		expect.Equal(t, l.SSH(t, "node2", ownFiles), before)
	})
}
