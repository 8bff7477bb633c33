# Prints what ties a host to a cluster, one "key value" a line, and changes nothing.
domain=$1 etcd_data=$2
cd /etc/kubernetes 2>/dev/null && {
	[ ! -s pki/ca.crt ] || echo "ca $(sha256sum <pki/ca.crt | cut -c1-64)"
	for file in kubelet.conf admin.conf manifests/kube-apiserver.yaml manifests/etcd.yaml; do
		[ ! -e "$file" ] || echo "kubernetes $PWD/$file"
	done
	[ ! -d /etc/kubernetes/previous-manifests ] || echo unsettled
}
sed -n '/^# kubekeel hosts BEGIN/,/^# kubekeel hosts END/p' /etc/hosts | while read -r address name; do
	[ "$name" != "$domain" ] || { echo "endpoint $address"; break; }
done
(
	ETCD_DATA_DIR=$etcd_data
	if grep -qs '^# Written by kk' /etc/etcd.env; then
		# shellcheck source=/dev/null
		. /etc/etcd.env
		printf '%s %s\n' etcd-dir "$ETCD_DATA_DIR" etcd-client "$ETCD_ADVERTISE_CLIENT_URLS" etcd-peer "$ETCD_INITIAL_ADVERTISE_PEER_URLS"
		[ ! -e /etc/etcd.env.previous ] || echo etcd-unsettled
		[ ! -e /etc/systemd/system/timers.target.wants/backup-etcd.timer ] || echo etcd-backups
	elif [ -e /etc/etcd.env ]; then
		echo kubernetes /etc/etcd.env
	fi
	[ ! -d "$ETCD_DATA_DIR/member/wal" ] || echo etcd-data
)
for file in /var/lib/rancher/k3s /var/lib/rancher/rke2 /var/lib/k0s; do
	[ ! -e "$file" ] || echo "kubernetes $file"
done
[ ! -e /usr/local/bin/kube-scripts/initOS.sh ] || echo kubekey
[ -e /sys/fs/cgroup/cgroup.controllers ] || echo cgroup1
[ ! -d /etc/cloud/cloud.cfg.d ] || echo cloudinit
echo "containerd $(command -v containerd)"
echo "capabilities $(sed -n 's/^CapBnd:[[:space:]]*//p' /proc/1/status)"
read -r _ _ users </proc/self/uid_map && [ "$users" != 4294967295 ] && echo userns
true
