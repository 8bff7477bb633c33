# Prints what preflight judges, one "key value" a line, and changes nothing.
# kk sets COMMANDS, MODULES, SYSCTLS, SERVICE, DOMAIN, ZONE, FOLDERS, RUNTIME_DATA and PATIENCE, defines has, and passes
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
for file in /etc/kubernetes/manifests/* /etc/systemd/system/kubelet.service.d/*.conf /var/lib/kubelet/*_manager_state; do
	[ ! -e "$file" ] || echo "left $file"
done
! grep -qs '^KUBELET_EXTRA_ARGS=.*--' /etc/default/kubelet || echo left /etc/default/kubelet
for unit in containerd kubelet etcd; do
	[ "$(readlink "/etc/systemd/system/$unit.service")" != /dev/null ] || echo "masked $unit"
done
[ -e /etc/resolv.conf ] || systemctl -q is-active systemd-resolved || echo lacks resolv.conf
[ -e /dev/kmsg ] || echo lacks kmsg
! grep -qs Y /sys/module/apparmor/parameters/enabled || [ ! -d /sys/kernel/security/apparmor ] || command -v apparmor_parser >/dev/null || echo lacks apparmor_parser
for wanted in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1; do
	file=/proc/sys/${wanted%=*}
	[ -w "$file" ] || grep -qsx "${wanted#*=}" "$file" || echo "lacks $(echo "$wanted" | tr / .)"
done
# One a line, since a path may have spaces.
echo "$FOLDERS" | while IFS= read -r wanted; do
	folder=$wanted
	while [ ! -e "$folder" ]; do folder=${folder%/*} && folder=${folder:-/}; done
	if [ -w "$folder" ]; then access=rw; else access=ro; fi
	mount=$(findmnt -rno TARGET,FSTYPE,OPTIONS -T "$folder" | tail -n 1)
	[ -z "$mount" ] || echo "folder $access $mount $wanted"
	case $wanted:$mount in "$RUNTIME_DATA":*' xfs '*) ! xfs_info "${mount%% *}" 2>/dev/null | grep -q ftype=0 || echo ftype0 ;; esac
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
