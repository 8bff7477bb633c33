# Precedes stop.sh, and takes what that does. Without containerd, nothing runs.
(shift; for name; do rm -f "/etc/kubernetes/manifests/$name.yaml" || exit; done) || exit
systemctl -q is-active containerd || exit 0
