# Prints what preflight judges, one "key value" a line, and changes nothing.
# kk sets COMMANDS, MODULES, SYSCTLS, SERVICE, DOMAIN, ZONE and PATIENCE, defines has, and passes
# etcd's data folder and then the folders that will fill up.
# shellcheck disable=SC2154

echo "time $(date +%s%N)"
show() { read -r value <"$2" && echo "$1 $value"; } 2>/dev/null
show machine /etc/machine-id
show boot /proc/sys/kernel/random/boot_id
show product /sys/class/dmi/id/product_uuid

sed -n '/^flags/{s/^[^:]*:/cpu/p;q}' /proc/cpuinfo

[ ! -d /run/systemd/system ] || echo systemd
for command in $COMMANDS; do
	! command -v "$command" >/dev/null || echo "command $command"
done
if ! show controllers /sys/fs/cgroup/cgroup.controllers; then
	while IFS=: read -r _ names _; do echo "controllers $names"; done </proc/1/cgroup
fi
for module in $MODULES; do
	if has "$module"; then
		echo "loaded $module"
	elif modprobe -qn "$module" 2>/dev/null; then
		echo "loadable $module"
	fi
done
for name in $SYSCTLS; do
	! grep -qsx 1 "/proc/sys/$(echo "$name" | tr . /)" || echo "on $name"
done
! grep -qs ^/ /proc/swaps || echo swap
[ ! -f "/usr/share/zoneinfo/$ZONE" ] || echo zone

[ ! -d "$1/member" ] || echo etcd
shift
for file in /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist; do
	[ ! -e "$file" ] || echo "cni $file"
done
for folder; do
	while [ ! -e "$folder" ]; do folder=$(dirname "$folder"); done
	set -- "$@" "$folder"
	shift
done
df -Pk "$@" | sed '1d; s/^/disk /'

ip -o address show | sed 's/^[0-9]*:/address/'
ip -o link show | sed -n 's/^[0-9]*: \([^:@]*\).* link\/ether \([^ ]*\).*/mac \1 \2/p'
{ ip -o -4 route show && ip -o -6 route show; } | sed 's/^/route /'
! ip route get "$SERVICE" >/dev/null 2>&1 || echo routed
ss -lntup | sed '1d; s/^/socket /'
[ -z "$DOMAIN" ] || timeout "$PATIENCE" getent ahosts "$DOMAIN" | sed 's/^/resolves /'
true
