# Takes the socket. Defines images and unpack; see containerd.Images.
socket=$1
images() { ctr --address "$socket" --namespace k8s.io images "$@"; }
unpack() {
	verb=$1
	shift
	# shellcheck disable=SC2046 # Whichever of the two flags this ctr has.
	images "$verb" $(images "$verb" --help </dev/null | grep -oE -e '^ *--(local|sync-fs) ') "$@"
}
