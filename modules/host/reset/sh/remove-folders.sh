# Removes what kubeadm and the kubelet leave behind.
cache=$1
rm -rf --one-file-system "$cache" /etc/kubernetes/tmp /etc/kubernetes/previous-manifests /etc/kubernetes/next-ca /etc/kubernetes/pki/kubekeel-signer /var/log/pods /var/log/containers
rmdir /etc/kubernetes/manifests /etc/kubernetes/pki /var/lib/kubelet 2>/dev/null
cd /usr/libexec && rmdir -p kubernetes/kubelet-plugins/volume/exec 2>/dev/null
true
