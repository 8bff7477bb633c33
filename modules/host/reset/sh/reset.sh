# Gives kubeadm no kubeconfig, or it would wait for an API server that is going away. kubeadm unmounts
# the pods' volumes and, if one will not go, stops before it removes anything. It knows only the default
# folders, so the others come from the host's own files, and are noted before kubeadm removes those.
socket=$1 note=$2
kubelet_flag() {
	cat /etc/systemd/system/kubelet.service.d/*.conf /etc/default/kubelet /var/lib/kubelet/kubeadm-flags.env 2>/dev/null |
		sed -n -e '/^#/d' -e "s/^ *\"--$1=\(.*\)\" \\\\\$/\1/p;t" -e "s/.*--$1[= ]\([^ \"']*\).*/\1/p"
}
etcd_flag() { sed -n "s/^ *- --$1=//p" /etc/kubernetes/manifests/etcd.yaml 2>/dev/null; }
# The first release's note has etcd's folder alone.
{
	etcd_flag data-dir
	etcd_flag wal-dir | sed 's/^/wal /'
	kubelet_flag root-dir | sed 's/^/kubelet /'
	kubelet_flag cert-dir | sed 's/^/keys /'
	sed -n 's/^podLogsDir: /logs /p' /var/lib/kubelet/config.yaml 2>/dev/null
} >>"$note"

# An adopted node may have its pods in Docker.
! systemctl -q is-active cri-docker || socket=unix:///var/run/cri-dockerd.sock
if command -v kubeadm >/dev/null; then
	[ ! -S "${socket#unix://}" ] && systemctl start containerd
	kubeadm reset --force --cri-socket "$socket" --kubeconfig /nonexistent --skip-phases remove-etcd-member || exit
fi
! systemctl -q is-active cri-docker || systemctl -q disable --now cri-docker

mounts_in() { findmnt -lno TARGET | while IFS= read -r target; do case $target in "$1"/*) echo "$target" ;; esac; done; }
clear_kubelet() {
	mounts_in "$1" | sort -r | while IFS= read -r target; do umount "$target"; done
	if mounts_in "$1" | grep .; then
		echo 'these volumes are still mounted; unmount them, then run the same command again' >&2
		exit 1
	fi
	(cd "$1" && rm -rf --one-file-system pods plugins plugins_registry pod-resources device-plugins checkpoints image_manager pki ./*_state) || exit
}
while IFS= read -r line; do
	folder=$(readlink -e "/${line#*/}") || continue
	case $line in
	/*) rm -rf --one-file-system "$folder/member" ;;
	'wal /'*) rm -f "$folder"/*.wal "$folder"/*.tmp ;;
	'kubelet /'*) clear_kubelet "$folder" ;;
	'keys /'*) rm -f "$folder"/kubelet*.pem "$folder/kubelet.crt" "$folder/kubelet.key" ;;
	'logs /'*) rm -rf --one-file-system "$folder"/*_*_* ;;
	*) continue ;;
	esac || exit
	rmdir "$folder" 2>/dev/null
done <"$note"

# Wherever they are, no pod's volume may be left.
if findmnt -lno TARGET | grep -e '^/var/lib/kubelet/' -e '/pods/[0-9a-f-]*/volumes/kubernetes\.io~'; then
	echo 'these volumes are still mounted; unmount them, then run the same command again' >&2
	exit 1
fi
rm -f "$note"
