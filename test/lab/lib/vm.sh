# shellcheck shell=bash
# Hosts with their own kernel: Debian 13 under QEMU.

vm_rootfs() {
	need qemu-system-x86_64:qemu-system-x86 mke2fs:e2fsprogs
	[[ ${KK_LAB_ACCEL:-tcg} =~ ^(tcg|kvm)$ ]] || die "KK_LAB_ACCEL is '$KK_LAB_ACCEL'; give tcg or kvm"
	if [[ ${KK_LAB_SELINUX:-} ]]; then cached vm-selinux build_vm_rootfs selinux-policy-default,policycoreutils,selinux-utils; else cached vm-rootfs build_vm_rootfs; fi
}

# LABEL defines a function that gives a root folder the labels of its own SELinux policy, if it has one.
# shellcheck disable=SC2016 # for the inner shell
LABEL='label() { [ ! -d "$1/etc/selinux/default" ] || chroot "$1" setfiles -m -F /etc/selinux/default/contexts/files/file_contexts /; }'

# build_vm_rootfs ROOT [MORE-PACKAGES]
build_vm_rootfs() {
	local root=$1 unit
	debian --variant=minbase \
		--include=systemd,systemd-sysv,udev,dbus,openssh-server,sudo,iproute2,iptables,nftables,kmod,procps,libseccomp2,e2fsprogs,linux-image-cloud-amd64,initramfs-tools${2:+",$2"} \
		trixie "$root"

	# Under emulation, these would take minutes from a test.
	for unit in apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer getty.target; do
		ln -sf /dev/null "$root/etc/systemd/system/$unit"
	done
	chroot "$root" systemctl enable --quiet systemd-networkd
	echo '/dev/vda / ext4 defaults 0 1' >"$root/etc/fstab"

	chroot "$root" useradd --create-home --shell /bin/bash --groups sudo ops
	echo ops:kubekeel | chroot "$root" chpasswd

	rm -f "$root"/etc/ssh/ssh_host_* "$root"/etc/{resolv.conf,hostname,machine-id} "$root/var/lib/dbus/machine-id"
	: >"$root/etc/resolv.conf"
	if [[ -d $root/etc/selinux/default ]]; then
		sed -i 's/^SELINUX=.*/SELINUX=enforcing/' "$root/etc/selinux/config"
		# Debian's policy lets only CRI-O label a pod's volumes. Emulated, this would take many minutes.
		echo '(typepermissive dockerd_t)' >"$root/root/containerd.cil"
		chroot "$root" semodule --noreload --install /root/containerd.cil
	fi
	sh -c "$LABEL"'; label "$1"' sh "$root"
}

# vm_disk NODE makes one file system of the shared root and the host's own files.
vm_disk() {
	local dir=$STATE/$1
	mkdir -p "$dir/disk/upper/etc/systemd/network"
	cat >"$dir/disk/upper/etc/systemd/network/eth0.network" <<-NETWORK
		[Match]
		Name=eth0
		[Network]
		Address=$(address "$1")/24
		Gateway=$SUBNET.1
	NETWORK
	# shellcheck disable=SC2016 # for the inner shell, whose mount ends with it
	unshare --mount sh -c "$LABEL"'; mount -t overlay overlay -o "lowerdir=$2,upperdir=$1/disk/upper,workdir=$1/disk/work" "$1/root" && label "$1/root" &&
		mke2fs -q -t ext4 -E lazy_itable_init=0,assume_storage_prezeroed=1 -d "$1/root" "$1/disk/image" 24G >/dev/null' sh "$dir" "$(readlink "$STATE/rootfs")"
}

vm_power_on() {
	ip -n "$NETNS" tuntap add "$1" mode tap
	ip -n "$NETNS" link set "$1" master br0 up
	KK_LAB_CACHE=$CACHE setsid --fork "$SELF" _qemu "$1" </dev/null >"$STATE/$1/console" 2>&1
}

# host_qemu NODE becomes the virtual machine. Killing it loses what the guest has not written out.
host_qemu() {
	local dir=$STATE/$1 kernel=("$STATE"/rootfs/boot/vmlinuz-*) initrd=("$STATE"/rootfs/boot/initrd.img-*) machine security='' cpus=2 niceness=0
	[[ ! -d $STATE/rootfs/etc/selinux/default ]] || security=selinux
	# Nehalem is the oldest CPU of x86-64-v2, and the cheapest to emulate.
	machine=(-accel 'tcg,thread=multi,tb-size=1024' -cpu Nehalem)
	[[ ${KK_LAB_ACCEL:-} != kvm ]] || machine=(-accel kvm -cpu host)
	# An emulated control plane needs most of two cores, so the other hosts give way to node1.
	[[ ${KK_LAB_ACCEL:-} == kvm || $1 == node1 ]] || cpus=1 niceness=6
	# Where the kernel shares the cores out by session, only the session's niceness counts.
	[[ ! -e /proc/self/autogroup ]] || echo $niceness >/proc/self/autogroup
	echo "$$ $(started $$)" >"$dir/launcher"
	# Coarse timers spare idle Go programs most of their wake-ups, which are dear under emulation.
	exec nice -n $niceness nsenter --net="/run/netns/$NETNS" qemu-system-x86_64 "${machine[@]}" -smp $cpus -m 3G -nodefaults -display none \
		-uuid "$(sed -E 's/(.{8})(.{4})(.{4})(.{4})/\1-\2-\3-\4-/' "$dir/disk/upper/etc/machine-id")" \
		-kernel "${kernel[0]}" -initrd "${initrd[0]}" -append "root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off highres=off init_on_alloc=0 quiet${security:+ security=$security}" \
		-serial stdio -device virtio-rng-pci -drive "file=${dir//,/,,}/disk/image,format=raw,if=virtio,cache=unsafe" \
		-netdev "tap,id=lab,ifname=$1,script=no,downscript=no" -device "virtio-net-pci,netdev=lab,mac=$(mac "$1")"
}
