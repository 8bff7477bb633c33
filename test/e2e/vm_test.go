//go:build e2efull && e2evm

package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// noElection is for the kubernetes section. An emulated control plane is too slow to
// hold its leases, and each restart makes it slower.
const noElection = "controllerManagerArgs: [leader-elect=false], schedulerArgs: [leader-elect=false]"

// An emulated etcd under load misses its own deadlines and the API server's. The kubelet then
// kills the API server, whose start adds to the load.
const (
	patientEtcd      = "etcd: {extraArgs: [--heartbeat-interval=1000, --election-timeout=10000, --backend-batch-interval=1s]}\n"
	patientAPIServer = "apiserverArgs: [etcd-healthcheck-timeout=30s, etcd-readycheck-timeout=30s, enable-priority-and-fairness=false]"
)

// onAll does something to the hosts at once, since emulated ones are slow.
func onAll(t *testing.T, l *harness.Lab, what func(node string) error) {
	t.Helper()
	var g errgroup.Group
	for _, node := range l.Hosts() {
		g.Go(func() error { return what(node) })
	}
	expect.NoError(t, g.Wait())
}

func lab(args ...string) error {
	if out, err := harness.Command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("lab %s: %w\n%s", args, err, out)
	}
	return nil
}

// throughAPowerCut cuts every host's power once a script succeeds on node1, and runs the same command again.
func throughAPowerCut(t *testing.T, l *harness.Lab, args []string, script string) {
	l.Interrupt(t, args, "node1", script, func() { onAll(t, l, func(node string) error { return lab("stop", node) }) })
	onAll(t, l, func(node string) error { return lab("start", node) })
	l.KK(t, args...)
}

func reboot(l *harness.Lab, node string) error {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before, err := l.TrySSH(node, bootID+"; systemd-run -q --on-active=1 --timer-property=AccuracySec=1 systemctl reboot")
	for now := before; err == nil && (now == before || now == ""); time.Sleep(5 * time.Second) {
		// It returns when SSH answers, and fails if that takes too long.
		err = lab("start", node)
		now, _ = l.TrySSH(node, bootID)
	}
	return err
}

const dualStack = `hosts:
- {name: node1, address: 10.77.0.11, internalAddress: "10.77.0.11,fd77::11"}
- {name: node2, address: 10.77.0.12, internalAddress: "10.77.0.12,fd77::12"}
network: {kubePodsCIDR: "10.233.64.0/18,fd85:1::/108", kubeServiceCIDR: "10.233.0.0/18,fd85:2::/116"}
`

// siteHosts are as an installer and an administrator leave them. node2's clock is
// wrong, also in its hardware, its chrony has a pool like Ubuntu's that it cannot reach,
// and its firewall admits the Service's port, as IPVS needs.
var siteHosts = map[string]struct {
	packages []string
	script   string
}{
	"node1": {[]string{"chrony", "systemd-zram-generator"}, `systemctl daemon-reload; systemctl start dev-zram0.swap`},
	"node2": {[]string{"chrony", "zram-tools", "firewalld"}, `systemctl start zramswap firewalld
firewall-cmd --add-port=80/tcp; firewall-cmd --permanent --add-port=80/tcp
fallocate -l 64M /swapfile; chmod 600 /swapfile; mkswap -q /swapfile; echo '/swapfile none swap sw 0 0' >>/etc/fstab; swapon -a
echo 'server 10.77.0.1 iburst nts prefer' >/etc/chrony/sources.d/pool.sources; systemctl restart chrony
timedatectl set-ntp false; timedatectl set-time "$(date -d '3 hours ago' '+%F %T')"; timedatectl set-ntp true`},
}

const addIPv6 = `printf 'Address=fd77::1%s/64\nGateway=fd77::1\n' "${node#node}" >>/etc/systemd/network/eth0.network; networkctl reload`

// spareTheCores suits a host to emulation. From 2.3 on, containerd asks every
// container for its figures each second, which starves an API server as it starts.
const spareTheCores = `mkdir -p /etc/containerd/conf.d /etc/systemd/system.conf.d
printf '%s\n' 'version = 3' '[plugins."io.containerd.cri.v1.runtime"]' 'stats_collect_period = "1m"' >/etc/containerd/conf.d/slow.toml
printf '%s\n' '[Manager]' 'DefaultTimeoutStartSec=10min' >/etc/systemd/system.conf.d/slow.conf`

// clockError is how far a host's clock is from the machine's.
func clockError(t *testing.T, l *harness.Lab, node string) time.Duration {
	seconds, err := strconv.ParseInt(l.SSH(t, node, "date +%s"), 10, 64)
	expect.NoError(t, err)
	return time.Since(time.Unix(seconds, 0)).Abs()
}

// isHealthyAtRest pauses before each look. On two emulated hosts, one kk status straight after another makes probes fail.
func isHealthyAtRest(t *testing.T, l *harness.Lab, file string) {
	t.Helper()
	harness.Eventually(t, "a healthy cluster", func() error {
		time.Sleep(time.Minute)
		return checkHealth(t, l, file, 1)
	})
}

// TestVMLife has one cluster on real kernels, from bare hosts to a reboot.
func TestVMLife(t *testing.T) {
	l := harness.UpVMs(t, 2)
	onAll(t, l, func(node string) error {
		if err := lab(append([]string{"install", node}, siteHosts[node].packages...)...); err != nil {
			return err
		}
		_, err := l.TrySSH(node, "set -e; node="+node+"\n"+addIPv6+"\n"+spareTheCores+"\n"+siteHosts[node].script)
		return err
	})
	expect.Contains(t, l.SSH(t, "node1", "cat /proc/swaps"), "zram")
	expect.Contains(t, l.SSH(t, "node2", "cat /proc/swaps"), "zram", "swapfile")
	expect.Lacks(t, l.SSH(t, "node1", "cat /proc/modules"), "overlay", "br_netfilter", "ip_vs", "nf_conntrack", "dummy")
	expect.Equal(t, clockError(t, l, "node2") > time.Hour, true)

	const spec = dualStack + patientEtcd + "system: {ntpServers: [node1]}\nkubernetes: {proxyMode: ipvs, " + patientAPIServer + ", " + noElection + "}\n"
	file, artifact := l.Config(t, spec), harness.Artifact(t, "v1.35")
	create := []string{"create", "cluster", "-f", file, "-a", artifact}

	hostsAreFit := func(t *testing.T) {
		for _, node := range []string{"node1", "node2"} {
			expect.Equal(t, l.SSH(t, node, "stat -fc %T /sys/fs/cgroup; tail -n +2 /proc/swaps; sysctl -n fs.inotify.max_user_instances net.ipv4.ip_forward"), "cgroup2fs\n8192\n1")
			expect.Contains(t, l.SSH(t, node, "cat /proc/modules"), "overlay", "br_netfilter", "ip_vs_rr", "nf_conntrack")
			expect.Contains(t, l.SSH(t, node, "ip -d address show nodelocaldns"), "dummy", "169.254.25.10")
		}
		expect.Contains(t, l.SSH(t, "node2", "chronyc -n sources; systemctl is-active firewalld"), "^* 10.77.0.11")
		expect.Equal(t, clockError(t, l, "node2") < time.Minute, true)
	}
	trafficPasses := func(t *testing.T) {
		isHealthyAtRest(t, l, file)
		l.Fetches(t, "client", "http://web.default.svc.cluster.local", "web")
		l.Fetches(t, "client", "http://[fd85:2::80]", "web")
		resolves(t, l, "client", "169.254.25.10", "kubernetes.default.svc.cluster.local", "10.233.0.1")
	}

	stage(t, "the power is cut just as kubeadm has written its files", func(t *testing.T) {
		throughAPowerCut(t, l, create, "test -e /etc/kubernetes/manifests/kube-apiserver.yaml")
		l.Pod(t, "client", "node1")
		// It has no readiness probe, which an emulated host under load would miss.
		l.Pod(t, "web", "node2")
		l.Kubectl(t, "expose", "pod", "web", "--port=80", "--target-port=8080")
		l.Apply(t, "{apiVersion: v1, kind: Service, metadata: {name: six}, spec: {ipFamilies: [IPv6], clusterIP: 'fd85:2::80', selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}")
	})
	t.Run("the hosts are fit", hostsAreFit)
	t.Run("IPVS carries both families and the cache", trafficPasses)
	t.Run("containers have their limits", func(t *testing.T) {
		expect.Equal(t, l.Kubectl(t, "exec", "client", "--", "sh", "-c", "ulimit -Sn"), "1048576")
	})
	t.Run("a second run changes nothing", func(t *testing.T) { l.KK(t, create...).Unchanged(t) })

	stage(t, "both reboot", func(t *testing.T) { onAll(t, l, func(node string) error { return reboot(l, node) }) })
	t.Run("traffic returns", trafficPasses)
	t.Run("the hosts are still fit", hostsAreFit)

	// It comes last, since it leaves two emulated hosts no time for anything else.
	t.Run("IPVS carries MetalLB", func(t *testing.T) {
		l.KK(t, "create", "cluster", "-f", l.Config(t, spec+"loadBalancer: {addresses: [10.77.0.100/32]}"), "-a", artifact)
		l.Apply(t, balancedService("balanced", 80))
		answersAt(t, l, "10.77.0.100")
		// The kernel lists 10.77.0.100:80 in hex.
		expect.Contains(t, l.SSH(t, "node2", "cat /proc/net/ip_vs"), "0A4D0064:0050")
	})
}

// One host has both cores to itself, and takes a fraction of the time.
func TestVMPowerCutInAnUpgrade(t *testing.T) {
	l := harness.UpVMs(t, 1)
	l.SSH(t, "node1", spareTheCores)
	file := l.Config(t, "kubernetes: {nodelocaldns: false, "+noElection+"}")
	l.KK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t, "v1.35"))
	l.Kubectl(t, "create", "secret", "generic", "data", "--from-literal=word=kept")

	throughAPowerCut(t, l, upgradeTo(t, file, "v1.36"), "grep -qs v1.36 /etc/kubernetes/manifests/kube-apiserver.yaml")
	isHealthy(t, l, file, 1)
	expect.Equal(t, health(t, l, file).Nodes[0].Kubelet, "v1.36.8")
	expect.Equal(t, l.Kubectl(t, "get", "secret", "data", "-o", "jsonpath={.data.word}"), "a2VwdA==")
}
