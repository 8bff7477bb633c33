//go:build e2e && e2efull

package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

const bothFirewalls = "ufw show added 2>/dev/null || { firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones; }"

// withoutClock lets a time service start on a host that may not set the clock.
const withoutClock = `sed -E '/^(Condition|Ambient|Device|PrivateDevices|Protect)/d; s/\$DAEMON_OPTS/-x/' \
	/lib/systemd/system/$unit.service >/etc/systemd/system/$unit.service && systemctl daemon-reload`

// TestFirewallsAndTime has ufw and a chrony server on node1, firewalld and chrony on node2, and timesyncd on node3.
func TestFirewallsAndTime(t *testing.T) {
	l := harness.Up(t, 3)
	l.Do(t, "install", "node1", "chrony", "ufw")
	l.Do(t, "install", "node2", "chrony", "firewalld")
	l.Do(t, "install", "node3", "systemd-timesyncd")
	l.SSH(t, "node1", "sed -i 's/^IPV6=.*/IPV6=no/' /etc/default/ufw; ufw logging off; ufw allow 22/tcp; ufw allow from 10.77.0.13; ufw --force enable")
	l.SSH(t, "node2", "systemctl start firewalld && firewall-cmd --state")
	settings := func() string {
		const script = bothFirewalls + "; cat /etc/chrony/chrony.conf"
		return l.SSH(t, "node1", script) + l.SSH(t, "node2", script)
	}
	before := settings()

	const spec = "system: {ntpServers: [node1]}"
	two := l.Config(t, spec, "--nodes", "2")
	l.Create(t, two, "--dry-run").Expect(t, 0,
		"$ ufw allow from 10.77.0.12", "$ firewall-cmd --permanent --zone=trusted --add-source=10.77.0.11", "+server 10.77.0.11 iburst",
		"it lets the cluster through firewalld")
	expect.Equal(t, settings(), before)
	l.TryKK(t, "create", "cluster", "-f", two, "-a", harness.Artifact(t)).Expect(t, 1, "chrony does not run", "CAP_SYS_TIME")
	for node, unit := range map[string]string{"node1": "chrony", "node2": "chrony", "node3": "systemd-timesyncd"} {
		l.SSH(t, node, "unit="+unit+"; "+withoutClock)
	}
	l.Create(t, two)

	t.Log("the members' firewalls learn of a new node")
	three := l.Config(t, spec)
	l.Create(t, three)
	l.Create(t, three).Unchanged(t)
	l.Pod(t, "one", "node1")
	l.Fetches(t, "one", "http://"+l.Pod(t, "two", "node2")+":8080", "two")
	l.Kubectl(t, "expose", "pod", "one", "--port=8080")
	l.Fetches(t, "two", "http://one.default.svc.cluster.local:8080", "one")
	for _, closed := range []string{"10.77.0.11/10250", "10.77.0.12/10250"} {
		if _, err := l.TryExec("timeout", "2", "bash", "-c", ": >/dev/tcp/"+closed); err == nil {
			t.Errorf("the workstation reaches %s", closed)
		}
	}
	_, err := l.TryExec("bash", "-c", ": >/dev/tcp/10.77.0.11/6443")
	expect.NoError(t, err)

	harness.Eventually(t, "node2 to take its time from node1", func() error {
		if sources := l.SSH(t, "node2", "chronyc -n sources"); !strings.Contains(sources, "^* 10.77.0.11") {
			return errors.New(sources)
		}
		return nil
	})
	expect.Contains(t, l.SSH(t, "node3", "systemd-analyze cat-config systemd/timesyncd.conf"), "\nNTP=10.77.0.11")

	l.KK(t, "delete", "cluster", "-f", three)
	expect.Equal(t, settings(), before)
}

// TestOwnContainerd builds on Debian's containerd, with skipConfigureOS.
func TestOwnContainerd(t *testing.T) {
	l := harness.Up(t, 1)
	l.Do(t, "install", "node1", "containerd")
	l.SSH(t, "node1", `echo 'disabled_plugins = ["cri"]' >/etc/containerd/config.toml; systemctl restart containerd`)
	file := l.Config(t, "system: {skipConfigureOS: true}")
	l.TryKK(t, "create", "cluster", "-f", file, "-a", harness.Artifact(t)).Expect(t, 4,
		"/usr/bin/containerd has no CRI", "the sysctl net.ipv4.ip_forward is off", "lb.kubesphere.local does not resolve")

	l.SSH(t, "node1", `containerd config default | sed -E 's/(SystemdCgroup|restrict_oom_score_adj) = false/\1 = true/; s|bin_dir = .*|bin_dir = "/opt/cni/bin"|' >/etc/containerd/config.toml
systemctl restart containerd
sysctl -q net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
echo 10.77.0.11 lb.kubesphere.local >>/etc/hosts`)
	const theirs = "hostname; systemctl show -p MainPID containerd; md5sum /etc/hosts /etc/containerd/config.toml $(command -v containerd runc)"
	before := l.SSH(t, "node1", theirs)
	l.Create(t, file)
	l.Pod(t, "web", "node1")
	expect.Contains(t, l.Kubectl(t, "get", "node", "node1", "-o", "jsonpath={.status.nodeInfo.containerRuntimeVersion}"), "containerd://1.6.")
	l.Create(t, file).Unchanged(t)
	l.KK(t, "delete", "cluster", "-f", file, "--all")
	expect.Equal(t, l.SSH(t, "node1", theirs), before)
}
