# Lists the pinned images. It exits 3 where containerd cannot be asked.
socket=$1 pin=$2 patience=$3
[ -S "$socket" ] && command -v ctr >/dev/null || exit 3
ctr --address "$socket" --connect-timeout "$patience" --namespace k8s.io images list "labels.\"$pin\"==pinned"
