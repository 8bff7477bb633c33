# Prints the files that KubeKey or kk has installed, each after "node" or "runtime", and changes nothing.
# kk sets BUILDER, and RUNTIME if containerd came with the cluster. A package's files are never among them.
# shellcheck disable=SC2154
scripts=$1 units=/etc/systemd/system
list() {
	part=$1
	shift
	for file; do
		[ -f "$file" ] || [ -L "$file" ] || continue
		dpkg -S "$file" >/dev/null 2>&1 || rpm -qf "$file" >/dev/null 2>&1 || echo "$part $file"
	done
}
cd /usr/local/bin && for name in kubeadm kubelet kubectl helm etcd etcdctl etcdutl; do list node "$PWD/$name"; done
list node $units/kubelet.service $units/kubelet.service.d/10-kubeadm.conf $units/etcd.service $units/backup-etcd.* $units/k8s-certs-renew.* \
	/etc/etcd.env /etc/ssl/etcd/ssl/*.pem "$scripts/etcd-backup.sh" /usr/local/bin/kube-scripts/k8s-certs-renew.sh \
	/etc/kubekey/haproxy/haproxy.cfg /etc/kubernetes/manifests/haproxy.yaml
cd /etc/kubernetes 2>/dev/null && for name in kubeadm-config coredns coredns-configmap coredns-svc nodelocaldns nodelocaldns-configmap; do list node "$PWD/$name.yaml"; done
# A copy of the administrator's opens nothing once the cluster is gone.
! cmp -s /root/.kube/config /etc/kubernetes/admin.conf || list node /root/.kube/config
[ -z "$RUNTIME" ] || list runtime $units/containerd.service /etc/containerd/config.toml

case $BUILDER in
KubeKey)
	list node /usr/bin/cri-dockerd $units/cri-docker.service /usr/bin/kubelet /usr/local/bin/calicoctl /usr/local/bin/kube-scripts/initOS.sh /etc/kubernetes/network-plugin.yaml /etc/kubernetes/nodelocaldnsConfigmap.yaml \
		/etc/modules-load.d/kubekey-br_netfilter.conf /etc/modules-load.d/kube_proxy-ipvs.conf
	[ -n "$RUNTIME" ] || [ ! -e /usr/bin/cri-dockerd ] || list node /usr/bin/crictl /etc/crictl.yaml
	cd /opt/cni/bin 2>/dev/null && for name in bandwidth bridge dhcp dummy firewall host-device host-local ipvlan loopback macvlan portmap ptp sbr static tap tuning vlan vrf; do
		list node "$PWD/$name"
	done
	[ -z "$RUNTIME" ] || list runtime /usr/bin/containerd /usr/bin/containerd-shim* /usr/bin/containerd-stress /usr/bin/ctr /usr/bin/crictl /usr/local/sbin/runc /etc/crictl.yaml
	;;
kk)
	list node /usr/local/bin/crictl /etc/crictl.yaml /opt/cni/bin/bridge /opt/cni/bin/host-local /opt/cni/bin/loopback /opt/cni/bin/portmap /etc/kubernetes/manifests/kube-vip.yaml \
		/etc/modules-load.d/kubekeel*.conf /etc/sysctl.d/*kubekeel*.conf /etc/cni/net.d/*kubekeel* $units/kubekeel-bridge* /etc/kubernetes/bridge.sh /etc/kubernetes/audit/audit-policy.yaml \
		/etc/kubernetes/kubekeel-keys/encryption.yaml /etc/kubernetes/serving-names $units/kubekeel-serving-certs.* /usr/local/bin/kube-scripts/approve-serving-certs.sh
	[ -z "$RUNTIME" ] || list runtime /etc/containerd/proxy.env /usr/local/bin/containerd /usr/local/bin/containerd-shim-runc-v2 /usr/local/bin/ctr /usr/local/sbin/runc
	grep -ls '^# Written by kk' /etc/containerd/certs.d/*/hosts.toml | sed 's/^/registries /'
	;;
esac
true
