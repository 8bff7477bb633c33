# Takes containerd's socket and the names of components. A kubelet that runs starts them again. Open
# watches keep an API server alive long after it has closed its port, so it gets a few seconds.
ids=$(running "$@") || exit
limit=$(($(date +%s) + 4))
for id in $ids; do signal TERM "$id"; done
while [ -n "$ids" ] && ids=$(running "$@" | grep -Fx "$ids"); do
	[ "$(date +%s)" -lt "$limit" ] || for id in $ids; do signal KILL "$id"; done
	sleep 0.25
done
