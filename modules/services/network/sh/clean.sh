# Removes the links and rules that kube-proxy, the kubelet, the DNS cache and the CNI plugins make, by
# their names. Others' rules stay.
bridge_script=$1
[ ! -e "$bridge_script" ] || sh "$bridge_script" down || exit
for link in cni0 nodelocaldns kube-ipvs0; do
	! ip link show "$link" >/dev/null 2>&1 || ip link delete "$link" || exit
done
if command -v nft >/dev/null; then
	nft list tables | grep -E ' (kube-proxy|cni_hostport)$' | sed 's/^/delete /' | nft -f - || exit
fi
ours='KUBE-|cali[-:]|CILIUM_|FLANNEL-|CNI-(HOSTPORT|DN-|SN-)|169\.254\.25\.10'
for program in iptables-legacy iptables-nft ip6tables-legacy ip6tables-nft iptables ip6tables; do
	rules=$("$program-save" 2>/dev/null) || continue
	printf '%s\n' "$rules" | grep -qE "$ours" || continue
	printf '%s\n' "$rules" | grep -vE "$ours" | "$program-restore" || exit
done
rm -rf /run/cni-ipam-state /var/lib/cni/results/kubekeel-* /var/lib/cni/results/cni-loopback-*
rmdir /var/lib/cni/results /var/lib/cni 2>/dev/null
true
