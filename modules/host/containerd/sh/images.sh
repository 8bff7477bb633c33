# Takes the socket. Defines images; see containerd.Images.
socket=$1
ctr_images() { ctr --address "$socket" --namespace k8s.io images "$@"; }
images() {
	verb=$1
	shift
	# shellcheck disable=SC2046 # Whichever of the two flags this ctr has.
	case $verb in
	import | export | pull) ctr_images "$verb" $(ctr_images "$verb" --help </dev/null | grep -oE -e '^ *--(local|sync-fs) ') "$@" ;;
	*) ctr_images "$verb" "$@" ;;
	esac
}
