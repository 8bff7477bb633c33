# shellcheck shell=bash
# Hosts in namespaces: from a launcher process to systemd, in three stages that exec one another.

namespaces_power_on() {
	local scope=()
	if cgroup_v2 && [[ -d /run/systemd/system ]]; then
		scope=(systemd-run --quiet --scope --collect --property=Delegate=yes "--unit=$NETNS-$1-$$")
	fi
	KK_LAB_CACHE=$CACHE setsid --fork "${scope[@]}" "$SELF" _launch "$1" </dev/null >"$STATE/$1/console" 2>&1
}

# host_launch NODE stays outside the host's PID namespace, as the parent of its init.
host_launch() {
	echo "$$ $(started $$)" >"$STATE/$1/launcher"
	cgroup_create "$1"
	exec unshare --mount --uts --ipc --net --pid --fork --kill-child "$SELF" _enter "$1"
}

host_enter() {
	cgroup_join "$1"
	exec unshare --cgroup "$SELF" _boot "$1"
}

host_boot() {
	local dir=$STATE/$1 root=$STATE/$1/root name
	boot_network "$1"
	mount -t overlay overlay -o "lowerdir=$(readlink "$STATE/rootfs"),upperdir=$dir/disk/upper,workdir=$dir/disk/work" "$root"
	# Overlays do not stack, and these hold overlays.
	for name in containerd kubelet; do
		mkdir -p "$dir/disk/$name" "$root/var/lib/$name"
		mount --bind "$dir/disk/$name" "$root/var/lib/$name"
	done
	boot_proc "$dir" "$root/proc"
	mount -t sysfs -o ro sysfs "$root/sys"
	cgroup_mount "$1" "$root"
	boot_dev "$root/dev"

	cd "$root" || exit
	mkdir -p .old
	pivot_root . .old
	hash -r
	umount --lazy /.old
	rmdir /.old
	mount --make-rshared /
	# The clock and the kernel's modules are the machine's.
	exec env -i container=other /usr/bin/setpriv --bounding-set=-sys_time,-sys_module /sbin/init
}

boot_network() {
	local setting
	ip link add eth0 address "$(mac "$1")" type veth peer name "$1" netns "$NETNS"
	ip -n "$NETNS" link set "$1" master br0 up
	ip address add "$(address "$1")/24" dev eth0
	ip link set lo up
	ip link set eth0 up
	ip route add default via "$SUBNET.1"
	# A new namespace may inherit these as on; a bare host has them off.
	for setting in /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-ip*tables; do
		echo 0 >"$setting"
	done
}

# boot_proc DIR PROC lets a host change its own network settings and no others.
boot_proc() {
	local path setting
	mount -t proc proc "$2"
	for path in sys sys/net; do mount --bind "$2/$path" "$2/$path"; done
	mount -o remount,bind,ro "$2/sys"
	[[ ! -e $2/sysrq-trigger ]] || mount --bind -o ro "$2/sysrq-trigger" "$2/sysrq-trigger"

	# The kubelet insists on these values, and swapoff must not find the machine's swap.
	mkdir -p "$1/proc"
	for setting in sys/vm/overcommit_memory=1 sys/vm/panic_on_oom=0 sys/kernel/panic=10 sys/kernel/panic_on_oops=1 \
		swaps=$'Filename\tType\tSize\tUsed\tPriority' "sys/kernel/random/boot_id=$(</proc/sys/kernel/random/uuid)"; do
		path=${setting%=*}
		[[ -e $2/$path ]] || continue
		echo "${setting#*=}" >"$1/proc/${path##*/}"
		mount --bind "$1/proc/${path##*/}" "$2/$path"
	done
}

boot_dev() {
	mount -t tmpfs -o mode=755 tmpfs "$1"
	cp -a /dev/{null,zero,full,random,urandom,tty} "$1"
	mkdir "$1"/{pts,shm}
	mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts "$1/pts"
	ln -s pts/ptmx "$1/ptmx"
	ln -s /proc/self/fd "$1/fd"
	# The kubelet must be able to open it.
	ln -s null "$1/kmsg"
}
