# A dry run writes the manifests into a folder, from which each can be tried by itself.
for phase; do
	# shellcheck disable=SC2086 # A phase is several words.
	rm -rf out && mkdir out && KUBEADM_INIT_DRYRUN_DIR=$PWD/out kubeadm init phase $phase --config config.yaml --dry-run >/dev/null || exit
	find out -name '*.yaml' -exec mv {} . \;
done
