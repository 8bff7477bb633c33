# Runs kubeadm init, and can follow itself wherever it was cut off, also by a power
# cut. kk's own preflight has run; kubeadm's would refuse a second attempt.
# kk defines flush_kubeadm. Stdin holds keys for the config's first document, for this run only.
config=$1 etcd_data=$2 etcd_type=$3 phase=$4
merged=/run/kubekeel-init.yaml
trap 'rm -f "$merged"' EXIT
(umask 077 && cat - "$config" >"$merged") && cd /etc/kubernetes || exit

keys_were_used() {
	[ "$phase" = restoring ] || [ -e manifests/etcd.yaml ] || [ -e manifests/kube-apiserver.yaml ] ||
		{ [ "$etcd_type" = kubeadm ] && [ -d "$etcd_data/member" ]; }
}
# kubeadm keeps the keys that it finds, and trips over half-written ones. So they
# are made anew until something has used them, and are on the disk before that.
keys_were_used || rm -rf pki ./*.conf
# The kubelet's own can always be made anew.
[ ! -e /var/lib/kubelet/config.yaml ] || systemctl stop kubelet || exit
rm -rf kubelet.conf /var/lib/kubelet/pki
kubeadm init phase certs all --config "$merged" && kubeadm init phase kubeconfig all --config "$merged" && flush_kubeadm || exit

kubeadm init --config "$merged" --skip-token-print
