# Prints the files that may hold a certificate of the cluster's, and the copies that a change has left.
for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt /etc/kubernetes/*.conf /etc/ssl/etcd/ssl/*.pem \
	/var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/kubelet/pki/kubelet-server-current.pem; do
	case $file in *-key.pem) continue ;; esac
	[ ! -f "$file" ] || echo "file $(readlink -f "$file")"
done
for folder in /etc/kubernetes/next-ca/previous-*; do
	[ ! -d "$folder" ] || echo "owed ${folder##*/previous-}"
done
