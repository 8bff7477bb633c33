# Prints certificates alone: no key leaves the host.
date +%s
for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt /etc/kubernetes/*.conf /etc/ssl/etcd/ssl/*.pem \
	/var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/kubelet/pki/kubelet-server-current.pem /var/lib/kubelet/pki/kubelet.crt; do
	[ -f "$file" ] || continue
	case $file in
	*-key.pem) continue ;;
	*.conf) grep -q client-certificate-data: "$file" || continue ;;
	esac
	printf '\0%s\0' "$file"
	for key in "${file%.crt}.key" "${file%.pem}-key.pem"; do [ ! -f "$key" ] || printf %s "$key"; done
	printf '\0'
	case $file in
	*.conf) sed -n 's/^ *client-certificate-data: //p' "$file" | head -n 1 | base64 -d ;;
	*) cat "$file" ;;
	esac | sed -n '/^-----BEGIN CERTIFICATE/,/^-----END CERTIFICATE/p'
done
