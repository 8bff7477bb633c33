# Prints the named components' manifests, each followed by a NUL. A dry run writes them into a folder.
generate() {
	mkdir "$1" && KUBEADM_INIT_DRYRUN_DIR=$PWD/$1 kubeadm init phase "$1" "$2" --config config.yaml --dry-run >/dev/null
}
generate control-plane all || exit
[ "$1" != etcd ] || generate etcd local || exit
for name; do
	cat "$(find . -name "$name.yaml")" && printf '\0' || exit
done
