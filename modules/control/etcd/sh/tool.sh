# Runs etcdctl or etcdutl, as $0 says. A host without them borrows those in the image of
# its running etcd, which are static programs. Images of 3.5 may have only etcdctl, which can do both jobs.
[ ! -x "/usr/local/bin/$0" ] || exec "/usr/local/bin/$0" "$@"
named=$(grep -lsx etcd /proc/[0-9]*/comm | sed 's|/comm$||')
for name in "$0" etcdctl; do
	for process in $named; do
		grep -qsa /etc/kubernetes/pki/etcd/ "$process/cmdline" || continue
		[ ! -x "$process/root/usr/local/bin/$name" ] || exec "$process/root/usr/local/bin/$name" "$@"
	done
done
[ ! -x /usr/local/bin/etcdctl ] || exec /usr/local/bin/etcdctl "$@"
exit 127
