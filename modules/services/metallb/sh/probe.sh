# Prints those of its arguments that answer ARP. A connection to any port makes the kernel ask, and
# ends as soon as it is answered or refused.
for address; do
	ip neighbour flush to "$address"
	# shellcheck disable=SC2016 # bash expands it.
	timeout "$PATIENCE" bash -c ': <>"/dev/tcp/$1/9"' bash "$address" 2>/dev/null &
done
wait
for address; do
	known=$(ip neighbour show to "$address") || exit
	case $known in *lladdr*) echo "$address" ;; esac
done
