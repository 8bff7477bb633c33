# Reads the data folder from kk's own config and from its drop-ins, not from a file that may have
# changed since. It empties each folder, and keeps one that is a mount point.
config=$1
roots=$(sed -sn -e '/^\[/,$d' -e "s/^\(root\|state\) *= *[\"']\(\/.*\)[\"']\$/\2/p" "$config" "${config%/*}"/conf.d/*.toml 2>/dev/null)
IFS='
'
for folder in ${roots:-/var/lib/containerd} /run/containerd; do
	folder=$(readlink -e "$folder") || continue
	findmnt -rno TARGET | grep "^$folder/" | sort -r | xargs -r umount || exit
	[ ! -d "$folder" ] || find "$folder" -xdev -mindepth 1 -maxdepth 1 \( -name 'io.containerd.*' -o -name tmpmounts -o -name runc -o -name s \) -exec rm -rf --one-file-system {} + || exit
	rmdir "$folder" 2>/dev/null
done
rmdir /opt/containerd/bin /opt/containerd/lib /opt/containerd /etc/cni/net.d /etc/cni 2>/dev/null
true
