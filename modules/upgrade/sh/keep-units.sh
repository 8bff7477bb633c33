# A package has its units in /usr/lib, and kk's in /etc override them. So that there is
# something to put back, the package's become the copies that the roll keeps.
units=/etc/systemd/system
for name; do
	for file in $(systemctl show --value -p FragmentPath -p DropInPaths "$name"); do
		own=$units/${file#*/systemd/system/}
		case $own in
		"$units/$name.service" | "$units/kubelet.service.d/10-kubeadm.conf")
			[ -e "$own" ] || { mkdir -p "${own%/*}" && cp "$file" "$own.previous"; } || exit
			;;
		esac
	done
done
