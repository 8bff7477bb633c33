# shellcheck shell=bash
# Listens at each address in LISTEN, waits for stdin to end, and then connects to
# each ADDRESS/PORT among the arguments. It listens on until kk ends it.
# SHORT, LONG and LIFE are the times for a first try, a second try and the listeners.
# Without a listener, a firewall that rejects would look like a closed port.

flags=()
for address in $LISTEN; do flags+=(--listen "$address"); done
if ((${#flags[@]})) && command -v systemd-socket-activate >/dev/null; then
	exec 3< <(SYSTEMD_LOG_TARGET=console SYSTEMD_LOG_LEVEL=info exec systemd-socket-activate "${flags[@]}" sleep "$LIFE" 2>&1 </dev/null)
	left=$((${#flags[@]} / 2))
	while ((left)) && read -r -t "${LONG%s}" -u 3 line; do
		[[ $line != Listening* ]] || ((left--))
	done
	((left)) || echo listening
fi
echo ready
cat >/dev/null

connect() {
	local seconds said
	# A second try, since one lost packet or a busy moment is no firewall.
	for seconds in "$SHORT" "$LONG"; do
		# shellcheck disable=SC2016 # for the inner shell
		said=$(timeout "$seconds" bash -c 'exec 3<>"/dev/tcp/$0"' "$1" 2>&1) && return
		[[ -z $said ]] || break
	done
	said=${said##*: }
	echo "failed $1 ${said:-Connection timed out}"
}
export -f connect
# shellcheck disable=SC2016
printf '%s\n' "$@" | xargs -r -n 1 -P 64 bash -c 'connect "$0"'
echo 'done'
exec sleep "$LIFE"
