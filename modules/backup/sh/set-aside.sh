# Takes the folder to keep things in, etcd's data folder if the host has one, and a command that
# removes the static pods. It copies before it removes, and removes only what kubeadm makes.
keep=$1 data=$2; shift 2
umask 077
mkdir -p "$keep" || exit
for item in etc/kubernetes etc/ssl/etcd etc/etcd.env; do
	[ ! -e "/$item" ] || (cd / && cp -a --parents "$item" "$keep") || exit
done
sync -f "$keep" || exit
! systemctl -q is-enabled kubelet 2>/dev/null || systemctl stop kubelet || exit
# The API server goes first, since etcd waits for its watches.
"$@" || exit
[ ! -e /etc/etcd.env ] || systemctl -q disable --now etcd || exit
if cd /etc/kubernetes 2>/dev/null; then
	rm -rf pki/etcd pki/ca.* pki/sa.* pki/apiserver* pki/front-proxy-* /var/lib/kubelet/pki /var/lib/kubelet/config.yaml
	rm -rf previous-manifests next-ca pki/kubekeel-signer admin.conf super-admin.conf kubelet.conf controller-manager.conf scheduler.conf
fi
[ -z "$data" ] || [ ! -d "$data/member" ] || mv "$data/member" "$keep/member"
