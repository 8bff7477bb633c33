# Prints the end of each named pod's log.
for name; do
	# shellcheck disable=SC2012 # The kubelet makes these names.
	log=$(ls -t /var/log/pods/kube-system_"$name"-*/*/*.log 2>/dev/null | head -n 1)
	[ -z "$log" ] || tail -n 3 "$log" | cut -d' ' -f4- | cut -c1-400 | sed "s/^/  $name: /"
done
