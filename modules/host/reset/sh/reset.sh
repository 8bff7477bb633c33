# Gives kubeadm no kubeconfig, or it would wait for an API server that is going away. kubeadm unmounts
# the pods' volumes and, if one will not go, stops before it removes anything. etcd's data is where
# its static pod says.
socket=$1 data_note=$2
data=$(sed -n 's/^ *- --data-dir=//p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null)
[ -z "$data" ] || echo "$data" >"$data_note"
if [ -x /usr/local/bin/kubeadm ]; then
	[ ! -S "${socket#unix://}" ] && systemctl start containerd
	/usr/local/bin/kubeadm reset --force --cri-socket "$socket" --kubeconfig /nonexistent --skip-phases remove-etcd-member || exit
fi
if findmnt -rno TARGET | grep ^/var/lib/kubelet/; then
	echo 'these volumes are still mounted; unmount them, then run the same command again' >&2
	exit 1
fi
if read -r data <"$data_note"; then
	rm -rf --one-file-system "$data/member" || exit
	rmdir "$data"
fi 2>/dev/null
rm -f "$data_note"
