# Prints what a containerd of the host's own says of itself, and then its settings.
socket=$1 patience=$2
config=$(tr '\0' ' ' <"/proc/$(systemctl show -p MainPID containerd | cut -d= -f2)/cmdline" | sed -nE 's/.* (--config|-c)[ =]([^ ]+).*/\2/p') 2>/dev/null
echo "config ${config:=/etc/containerd/config.toml}"
command -v ctr >/dev/null || exit 0
echo ctr
[ -S "$socket" ] || exit 0
# shellcheck disable=SC3013 # dash and BusyBox have -nt.
[ ! "$config" -nt "$socket" ] || echo stale
ctr --address "$socket" --connect-timeout "$patience" version | sed -n '/^Server/,$s/^ *Version: */version /p'
ctr --address "$socket" --connect-timeout "$patience" plugins list | grep -qE '^io.containerd.grpc.v1 +cri .* ok *$' && echo cri
echo ---
if [ -e "$config" ]; then containerd --config "$config" config dump; else containerd config dump; fi
