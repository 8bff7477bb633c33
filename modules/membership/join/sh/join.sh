# First clears what an earlier attempt left, so it can follow itself.
folder=$1
systemctl stop kubelet || exit
rm -rf "$folder" /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /var/lib/kubelet/pki
trap 'rm -rf "$folder" /etc/kubernetes/bootstrap-kubelet.conf' EXIT
mkdir -p /etc/kubernetes/manifests && mkdir -m 700 "$folder" && printf %s "$CONFIG" >"$folder/config.yaml" && printf %s "$DISCOVERY" >"$folder/discovery.yaml" || exit
unset CONFIG DISCOVERY
kubeadm join --config "$folder/config.yaml"
