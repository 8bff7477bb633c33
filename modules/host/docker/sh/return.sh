# Takes containerd's socket, and ends its pods, so that the kubelet can go back to Docker.
k8s() { ctr --address "$socket" --namespace k8s.io "$@"; }
socket=$1
systemctl stop kubelet || exit
! command -v crictl >/dev/null || crictl --runtime-endpoint "unix://$socket" --timeout 20s rmp --all --force >/dev/null 2>&1
for id in $(k8s tasks list --quiet); do k8s tasks delete --force "$id"; done
true
