# Takes pairs: a phase of kubeadm init, and the files that it makes. kubeadm trips over half of a key pair.
config=$1
shift
cd /etc/kubernetes || exit
while [ $# -gt 0 ]; do
	# shellcheck disable=SC2086 # Each is several words.
	rm -f $2 && kubeadm init phase $1 --config "$config" || exit
	shift 2
done
