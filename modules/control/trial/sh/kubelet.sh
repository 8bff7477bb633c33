# Has the kubelet read its flags and its config. The flags at the end stop it once it has judged those,
# before it touches anything; should a release pass the first by, it has no kubeconfig to go on with.
patience=$1
shift
timeout "$patience" kubelet --config "$PWD/config.yaml" "$@" --cert-dir "$PWD" --root-dir "$PWD/root" \
	--exit-on-lock-contention --lock-file= --kubeconfig /dev/null/none --bootstrap-kubeconfig= 2>&1
