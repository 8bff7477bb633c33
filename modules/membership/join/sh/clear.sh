# Takes etcd's data folder, if kubeadm runs etcd, and a command that removes the static pods. kubeadm
# keeps the keys that it finds, whole or not.
data=$1; shift
systemctl stop kubelet || exit
"$@" || exit
cd /etc/kubernetes 2>/dev/null && rm -rf pki admin.conf controller-manager.conf scheduler.conf
[ -z "$data" ] || rm -rf --one-file-system "$data/member"
