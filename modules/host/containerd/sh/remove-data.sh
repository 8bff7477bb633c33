# Reads the data folder from kk's own config, not from a file that may have changed since. It empties
# the folder and keeps it if it is a mount point.
config=$1
root=$(sed -n 's/^root = "\(\/.*\)"$/\1/p' "$config" 2>/dev/null)
for folder in "${root:-/var/lib/containerd}" /run/containerd; do
	findmnt -rno TARGET | grep "^$folder/" | sort -r | xargs -r umount || exit
	[ ! -d "$folder" ] || find "$folder" -xdev -mindepth 1 -maxdepth 1 \( -name 'io.containerd.*' -o -name tmpmounts -o -name runc -o -name s \) -exec rm -rf --one-file-system {} + || exit
	rmdir "$folder" 2>/dev/null
done
rmdir /opt/containerd/bin /opt/containerd/lib /opt/containerd /etc/cni/net.d /etc/cni 2>/dev/null
true
