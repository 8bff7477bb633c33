# flush_kubeadm makes kubeadm's files outlive a power cut. It syncs none itself. kk defines flush.
flush_kubeadm() (
	set -- /etc/kubernetes
	for path in /var/lib/kubelet/pki /var/lib/kubelet/*.*; do [ ! -e "$path" ] || set -- "$@" "$path"; done
	paths=$(find "$@" -maxdepth 3 -path /etc/kubernetes/tmp -prune -o \( -type f -o -type d \) -print) || exit
	IFS='
'
	set -f
	# shellcheck disable=SC2086 # one path on each line
	flush $paths
)
