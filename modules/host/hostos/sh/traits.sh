# Prints the parts of a host that decide how it is prepared.
time_block=$1 timesyncd_conf=$2 kept_zone=$3
! command -v firewall-cmd >/dev/null || ! systemctl -q is-active firewalld || echo firewall firewalld
! command -v ufw >/dev/null || ! grep -qsx ENABLED=yes /etc/ufw/ufw.conf || echo firewall ufw
[ ! -e /sys/fs/selinux/enforce ] || ! grep -qsxE '1|SELINUX="?enforcing"?' /sys/fs/selinux/enforce /etc/selinux/config || echo enforcing
if [ -e /sys/fs/selinux/enforce ]; then
	echo "selinux $(cat /sys/fs/selinux/enforce)"
	! command -v restorecon >/dev/null || ! matchpathcon -n /var/lib/containerd 2>/dev/null | grep -q :container_ || echo containers
	! grep -qs ^0 /sys/fs/selinux/booleans/container_mounton_non_security || echo nomounts
fi
for file in /etc/chrony/chrony.conf /etc/chrony.conf; do
	command -v chronyd >/dev/null || break
	[ -e $file ] || continue
	echo chrony $file
	! grep -qxF "$time_block" $file || echo timeset
	break
done
[ ! -e /usr/lib/systemd/systemd-timesyncd ] && [ ! -e /lib/systemd/systemd-timesyncd ] || echo timesyncd
[ ! -d /etc/NetworkManager/conf.d ] || echo networkmanager
[ ! -e "$timesyncd_conf" ] || echo timeset
[ ! -e "$kept_zone" ] && [ ! -L "$kept_zone" ] || echo zoneset
