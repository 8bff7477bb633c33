#!/bin/sh
# Runs as the first process of new mount, PID and UTS namespaces: makes what a
# test may change private, then runs sshd. Everything ends with this process.
set -eu
[ $$ = 1 ] || { echo "boot.sh must run in a PID namespace of its own" >&2; exit 1; }

mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /mnt
mkdir /mnt/sshd
cp -a ./. /mnt/sshd
cd /mnt
for dir in etc usr/local; do
	mkdir -p "upper/$dir" "work/$dir"
	mount -t overlay -o "lowerdir=/$dir,upperdir=upper/$dir,workdir=work/$dir" overlay "/$dir"
done
mkdir -p var/lib var/log var/tmp run/sshd root home tmp opt srv dev/shm
chmod 1777 tmp var/tmp dev/shm
chmod 700 root
ln -s /run var/run
for dir in var run root home tmp opt srv dev/shm; do
	mount -n --bind "$dir" "/$dir"
done
mount -n -o remount,bind,ro /

# PAM gets nothing but passwords, whatever this machine's own rules are.
printf '%s required pam_unix.so nodelay\n' auth account >/etc/pam.d/sshd
echo 'session required pam_permit.so' >>/etc/pam.d/sshd
cat /etc/pam.d/sshd >/etc/pam.d/sudo
printf '%s\n' 'Defaults env_reset, use_pty, !fqdn' 'root ALL=(ALL) ALL' >/etc/sudoers
rm -f /etc/nologin

cd /
# shellcheck source=/dev/null
. /mnt/sshd/setup.sh

# Not exec: the first process has to reap orphans.
{ /usr/sbin/sshd -D -e -f /mnt/sshd/sshd_config || echo "sshd has ended"; } &
cat >/dev/null
