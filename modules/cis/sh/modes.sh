# usage: show|mend ETCD-DATA
# kubeadm leaves the kubelet's configuration open to all, and etcd's data to root.
verb=$1 data=$2
config=/var/lib/kubelet/config.yaml
step() {
	echo "\$ $*"
	[ "$verb" = show ] || "$@" || exit
}
[ ! -e $config ] || [ "$(stat -c %a $config)" = 600 ] || step chmod 600 $config
if [ -d "$data" ]; then
	# etcd still runs as root; the user only owns the folder.
	id etcd >/dev/null 2>&1 || step useradd --system --user-group --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin etcd
	[ "$(stat -Lc %U:%G "$data")" = etcd:etcd ] || step chown etcd:etcd "$data"
	[ "$(stat -Lc %a "$data")" = 700 ] || step chmod 700 "$data"
fi
