# Prints what ties a host to a cluster, one "key value" a line, and changes nothing.
domain=$1 etcd_data=$2 containerd_data=$3
cd /etc/kubernetes 2>/dev/null && {
	[ ! -s pki/ca.crt ] || echo "ca $(sha256sum <pki/ca.crt | cut -c1-64)"
	for file in kubelet.conf admin.conf manifests/kube-apiserver.yaml manifests/etcd.yaml; do
		[ ! -e "$file" ] || echo "kubernetes $PWD/$file"
	done
	[ ! -d /etc/kubernetes/previous-manifests ] || echo unsettled
	[ ! -e serving-names ] || echo approves-kubelets
	[ ! -d next-ca ] || echo rotating-ca
	# A control plane's kubelet may talk to its own API server.
	if [ -e manifests/kube-apiserver.yaml ] || [ -e scheduler.conf ]; then way=admin.conf; else way=kubelet.conf; fi
	sed -n 's/^ *server: https:\/\//server /p' $way 2>/dev/null
	sed -n 's/^ *- --\(encryption-provider-config=\)/api-flag \1/p' manifests/kube-apiserver.yaml 2>/dev/null
	[ ! -e manifests/kube-vip.yaml ] || sed -n 's/^ *- {name: \(address\|vip_arp\), value: "\(.*\)"}$/kube-vip-\1 \2/p' manifests/kube-vip.yaml
}
units=/etc/systemd/system
for file in /var/lib/kubelet/config.yaml $units/kubelet.service.d/10-kubeadm.conf; do
	[ ! -e "$file.previous" ] || echo kubelet-unsettled
done
! grep -qs cri-dockerd /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/instance-config.yaml || echo docker
[ ! -e /etc/containerd/config.toml.previous ] || echo containerd-unsettled
! grep -qs '^# Written by kk' $units/kubelet.service.d/10-kubeadm.conf || echo kubelet-unit
sed -n 's/^ *"--\(\(root\|cert\)-dir=.*\)" \\$/kubelet-flag \1/p' $units/kubelet.service.d/10-kubeadm.conf 2>/dev/null
if [ -e /etc/kubernetes/kubelet.conf ] || [ -e /etc/etcd.env ]; then
	states='' restarted=''
	for property in $(systemctl show -p ActiveState,NRestarts containerd kubelet etcd); do
		case $property in
		ActiveState=*) states="$states ${property#*=}" ;;
		NRestarts=[1-9]*) restarted=restarted ;;
		esac
	done
	printf '%s\n' "units$states" $restarted
	read -r forwards </proc/sys/net/ipv4/ip_forward && [ "$forwards" = 0 ] && echo no-forwarding
	root=$(sed -n 's/^root = "\(\/.*\)"$/\1/p' /etc/containerd/config.toml 2>/dev/null)
	[ -z "$root" ] || [ -d "$containerd_data/io.containerd.metadata.v1.bolt" ] || [ ! -d "$root/io.containerd.metadata.v1.bolt" ] || echo "containerd-data $root"
fi
! systemctl show-environment 2>/dev/null | grep -qi '^[a-z]*_proxy=.' || echo unit-proxy
! grep -qs '^Environment=http_proxy= ' $units/containerd.service || echo containerd-unproxied
hosts=/etc/kubernetes/previous-hosts
if [ -e $hosts ]; then echo hosts-unsettled; else hosts=/etc/hosts; fi
sed -n '/^# kubekeel hosts BEGIN/,/^# kubekeel hosts END/p' $hosts | while read -r address name; do
	[ "$name" != "$domain" ] || { echo "endpoint $address"; break; }
done
grep -sF "$domain" $hosts | sed 's/#.*//' | while read -r address names; do
	for name in $names; do
		[ "$name" != "$domain" ] || { echo "any-endpoint $address"; exit; }
	done
done
(
	ETCD_DATA_DIR=$etcd_data
	if grep -qs '^# Written by kk' /etc/etcd.env; then
		# shellcheck source=/dev/null
		. /etc/etcd.env
		printf '%s %s\n' etcd-dir "$ETCD_DATA_DIR" etcd-client "$ETCD_ADVERTISE_CLIENT_URLS" etcd-peer "$ETCD_INITIAL_ADVERTISE_PEER_URLS"
		sed -n 's/^ETCD_WAL_DIR="\(.*\)"$/etcd-wal \1/p' /etc/etcd.env
		[ ! -e /etc/systemd/system/timers.target.wants/backup-etcd.timer ] || echo etcd-backups
	elif [ -e /etc/etcd.env ]; then
		# Another tool's is for systemd, and may not be fit for a shell.
		setting() { sed -n "s/^ETCD_$1=\"\{0,1\}\([^\"]*\).*/\1/p" /etc/etcd.env | tail -n 1; }
		ETCD_DATA_DIR=$(setting DATA_DIR) ETCD_WAL_DIR=$(setting WAL_DIR)
		printf '%s %s\n' etcd-dir "$ETCD_DATA_DIR" etcd-wal "$ETCD_WAL_DIR" etcd-client "$(setting ADVERTISE_CLIENT_URLS)" etcd-peer "$(setting INITIAL_ADVERTISE_PEER_URLS)"
	fi
	[ ! -e /etc/etcd.env.previous ] || echo etcd-unsettled
	[ ! -d "${ETCD_WAL_DIR:-$ETCD_DATA_DIR/member/wal}" ] || echo etcd-data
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
