# Takes a command that prints etcd's values, and counts those that are encrypted. No value leaves the host.
{ "$@" || echo k8s:enc:failed; } | grep -ao '^k8s:enc:[a-z]*' | {
	count=0
	while read -r kind; do
		[ "$kind" != k8s:enc:failed ] || exit 1
		count=$((count + 1))
	done
	echo "$count"
}
