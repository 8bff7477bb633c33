package network

import (
	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// cleanScript removes the links and rules that kube-proxy, the kubelet, the DNS
// cache and the CNI plugins make, by their names. Others' rules stay.
const cleanScript = `[ ! -e "$1" ] || sh "$1" down || exit
for link in cni0 nodelocaldns kube-ipvs0; do
	! ip link show "$link" >/dev/null 2>&1 || ip link delete "$link" || exit
done
if command -v nft >/dev/null; then
	nft list tables | grep -E ' (kube-proxy|cni_hostport)$' | sed 's/^/delete /' | nft -f - || exit
fi
ours='KUBE-|cali[-:]|CILIUM_|FLANNEL-|CNI-(HOSTPORT|DN-|SN-)|169\.254\.25\.10'
for program in iptables-legacy iptables-nft ip6tables-legacy ip6tables-nft iptables ip6tables; do
	rules=$("$program-save" 2>/dev/null) && printf '%s\n' "$rules" | grep -qE "$ours" || continue
	printf '%s\n' "$rules" | grep -vE "$ours" | "$program-restore" || exit
done
rm -rf /run/cni-ipam-state /var/lib/cni/results/kubekeel-* /var/lib/cni/results/cni-loopback-*
rmdir /var/lib/cni/results /var/lib/cni 2>/dev/null
true`

// Remove returns the tasks that clear a host's network once its pods are gone.
func Remove(n config.Network, hosts task.Selector) []task.Task {
	return []task.Task{
		task.RemoteTask{
			Name: "routes", Desc: "Stop keeping the routes", Hosts: hosts,
			Action: action.Service{Name: bridgeService, State: action.Stopped, Enabled: new(false)},
		},
		task.RemoteTask{Name: "network", Desc: "Remove links, routes and rules", Hosts: hosts, Action: action.Command{Script: cleanScript, Args: []string{bridgeScript}}},
		task.RemoteTask{Name: "plugin", Desc: "Remove what the network plugin left", Hosts: hosts, Action: removeResidue(n)},
	}
}
