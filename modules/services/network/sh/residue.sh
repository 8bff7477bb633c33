# Takes the pod networks. It knows each plugin by a folder of its own, which goes last, so it also
# clears one that an add-on installed.
links() {
	for link in $(ip -o link | sed 's/^[0-9]*: \([^:@]*\).*/\1/' | grep -xE "$1"); do
		ip link delete "$link" 2>/dev/null || ! ip link show "$link" >/dev/null 2>&1 || exit
	done
}
tables() { ! command -v nft >/dev/null || nft list tables | grep -E " ($1)\$" | sed 's/^/delete /' | nft -f - || exit; }
routes() { for range in $ranges; do case $range in *:*) ip -6 route flush root "$range" ;; *) ip route flush root "$range" ;; esac; done; }
unmount() { while mountpoint -q "$1"; do umount "$1" || exit; done; }
remove() { rm -rf --one-file-system "$@" || exit; }
ranges=$*

if [ -d /var/lib/calico ]; then
	links 'cali[0-9a-f]{11}|vxlan(-v6)?\.calico|wireguard\.cali|wg-v6\.cali'
	! ip link show tunl0 >/dev/null 2>&1 || ip address flush dev tunl0
	routes
	tables 'calico|calico-arp'
	for set in $(ipset list -name 2>/dev/null | grep ^cali); do ipset destroy "$set"; done
	unmount /run/calico/cgroup
	remove /etc/cni/net.d/10-calico.conflist /etc/cni/net.d/calico-kubeconfig /opt/cni/bin/calico /opt/cni/bin/calico-ipam \
		/run/calico /run/nodeagent /var/log/calico /var/lib/cni/results/k8s-pod-network-*
	remove /var/lib/calico
fi
if [ -d /run/flannel ] || [ -e /opt/cni/bin/flannel ]; then
	links 'flannel(-v6)?\.[0-9]+|flannel\.ipip|flannel0|flannel-wg(-v6)?'
	routes
	tables 'flannel-ipv[46]'
	remove /etc/cni/net.d/10-flannel.conflist /var/lib/cni/flannel /var/lib/cni/networks/cbr0 /var/lib/cni/results/cbr0-*
	remove /run/flannel /opt/cni/bin/flannel
fi
if [ -d /run/cilium ] || [ -e /opt/cni/bin/cilium-cni ]; then
	links 'cilium_(host|net|vxlan|geneve|wg0)|lxc(_health|[0-9a-f]{12})'
	unmount /run/cilium/cgroupv2
	remove /etc/cni/net.d/05-cilium.conflist /etc/sysctl.d/99-zzz-override_cilium.conf /sys/fs/bpf/cilium /sys/fs/bpf/tc/globals/cilium_* \
		/var/lib/cni/results/portmap-* /var/lib/cni/results/cilium-*
	remove /run/cilium /opt/cni/bin/cilium-cni
fi
rmdir /var/lib/cni/networks /var/lib/cni/results /var/lib/cni 2>/dev/null
true
