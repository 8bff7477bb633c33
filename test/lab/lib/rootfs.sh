# shellcheck shell=bash
# The root file system of hosts in namespaces: a bare Debian 12 with sshd.

namespaces_rootfs() { cached rootfs build_rootfs; }

debian() {
	need mmdebstrap:mmdebstrap
	[[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]] || need debian-archive-keyring:debian-archive-keyring
	mmdebstrap --quiet --architectures=amd64 "$@"
}

build_rootfs() {
	local root=$1 unit
	debian --variant=minbase \
		--include=systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,iptables,nftables,kmod,procps,libseccomp2 \
		bookworm "$root"

	# These would touch the machine's devices or disturb a test.
	for unit in systemd-udevd.service systemd-binfmt.service systemd-pstore.service getty.target console-getty.service \
		proc-sys-fs-binfmt_misc.automount sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount \
		dev-hugepages.mount systemd-journald-audit.socket timers.target e2scrub_reap.service; do
		ln -sf /dev/null "$root/etc/systemd/system/$unit"
	done
	mkdir -p "$root/etc/systemd/journald.conf.d"
	printf '[Journal]\nReadKMsg=no\nAudit=\n' >"$root/etc/systemd/journald.conf.d/lab.conf"

	chroot "$root" useradd --create-home --shell /bin/bash --groups sudo ops
	echo ops:kubekeel | chroot "$root" chpasswd

	# With no nameserver, a lookup fails at once instead of timing out.
	rm -f "$root"/etc/ssh/ssh_host_* "$root"/etc/{resolv.conf,hostname,machine-id} "$root/var/lib/dbus/machine-id"
	: >"$root/etc/resolv.conf"
}
