//go:build e2efull && e2evm && e2eextra

package e2e

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/harness"
)

// toNetworkManager hands the host's link over, as on RHEL.
const toNetworkManager = `set -e
address=$(sed -n 's/^Address=//p' /etc/systemd/network/eth0.network)
systemctl -q disable --now systemd-networkd.socket systemd-networkd
systemctl start NetworkManager
nmcli connection add type ethernet con-name site ifname eth0 ipv4.method manual ipv4.addresses "$address" ipv4.gateway 10.77.0.1
nmcli --wait 300 connection up site`

// TestVMCalico builds what a file that names no plugin and no proxy mode gets.
func TestVMCalico(t *testing.T) {
	l := harness.UpVMs(t, 2)
	logsOnFailure(t, l, "kube-system", "k8s-app in (calico-node,calico-kube-controllers,kube-proxy)")
	onAll(t, l, func(node string) error {
		if err := lab("install", node, "network-manager"); err != nil {
			return err
		}
		_, err := l.TrySSH(node, toNetworkManager)
		return err
	})
	file := l.Config(t, "network: {plugin: null}\nkubernetes: {"+noElection+"}")
	l.Create(t, file)
	l.Pod(t, "client", "node1")
	server := l.Pod(t, "server", "node2")
	l.Kubectl(t, "expose", "pod/server", "--port=8080")

	t.Run("traffic passes through IP-in-IP, by BIRD's routes", func(t *testing.T) {
		l.Fetches(t, "client", "http://"+server+":8080", "server")
		expect.Contains(t, l.SSH(t, "node1", "ip route show to match "+server), "via 10.77.0.12 dev tunl0 proto bird")
	})
	t.Run("a Service answers by name", func(t *testing.T) {
		l.Fetches(t, "client", "http://server.default.svc.cluster.local:8080", "server")
		expect.Contains(t, l.SSH(t, "node1", "nft list table ip kube-proxy"), "default/server")
	})
	t.Run("NetworkManager leaves the cluster's links alone", func(t *testing.T) {
		l.SSH(t, "node1", "systemctl restart NetworkManager && nm-online -q -t 300")
		links := l.SSH(t, "node1", "nmcli -t -f DEVICE,STATE device")
		expect.Contains(t, links, "eth0:connected", "tunl0:unmanaged", "nodelocaldns:unmanaged", "cali")
		for line := range strings.Lines(links) {
			if strings.HasPrefix(line, "cali") {
				expect.Contains(t, line, ":unmanaged")
			}
		}
		l.Fetches(t, "client", "http://"+server+":8080", "server")
	})
	t.Run("a second run changes nothing", func(t *testing.T) { l.Create(t, file).Unchanged(t) })
}
