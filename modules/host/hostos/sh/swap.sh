# usage: off|on show|apply
# Masking swap.target stops what fstab does not list: swap units, systemd's zram and
# partitions found by their type. The services below turn swap on by themselves.
state=$1 verb=$2
services='zramswap.service zram-config.service dphys-swapfile.service armbian-zram-config.service'
units=/etc/systemd/system
# The odd spelling tells kk's links from those that were there before.
mask=/dev/./null

step() {
	echo "\$ $*"
	[ "$verb" = show ] || "$@"
}

off() {
	for unit in swap.target $services; do
		[ ! -e "$units/$unit" ] || continue
		[ "$unit" = swap.target ] || [ -e "/usr/lib/systemd/system/$unit" ] || [ -e "/lib/systemd/system/$unit" ] || continue
		step ln -s "$mask" "$units/$unit" || exit
	done
	! grep -q ^/ /proc/swaps || step swapoff -a
}

# What only those units turn on returns with the next boot. swap.target goes last, since it says that there is work.
on() {
	[ "$(readlink "$units/swap.target")" != "$mask" ] || step swapon -a
	for unit in $services swap.target; do
		[ "$(readlink "$units/$unit")" != "$mask" ] || step rm "$units/$unit" || exit
	done
}

case $state in
off) off ;;
on) on ;;
esac
