# Prints the host's time and then the kubeconfig, or nothing if the host lacks that or kubectl.
kubeconfig=$1
[ -e "$kubeconfig" ] && command -v kubectl >/dev/null || exit 0
date +%s && cat "$kubeconfig"
