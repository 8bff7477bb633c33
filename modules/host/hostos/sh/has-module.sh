# Defines has; see hostos.HasModule.
has() {
	case $1 in
	overlay) grep -qw overlay /proc/filesystems ;;
	br_netfilter) [ -e /proc/sys/net/bridge/bridge-nf-call-iptables ] ;;
	nf_conntrack) [ -e /proc/sys/net/netfilter/nf_conntrack_count ] ;;
	*) [ -d "/sys/module/$1" ] || grep -qs "/$1.ko" "/lib/modules/$(uname -r)/modules.builtin" ;;
	esac
}
