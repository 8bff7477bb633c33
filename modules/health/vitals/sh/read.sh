# Prints what is amiss with a node's settings, and the room on its disks. It changes nothing.
# kk sets SYSCTLS, DOMAIN, MANIFESTS, PROXY_PORT and PATIENCE, and passes the folders that fill up.
# shellcheck disable=SC2154
for name in $SYSCTLS; do
	grep -qsx 1 "/proc/sys/$(echo "$name" | tr . /)" || echo "off $name"
done
for name in $MANIFESTS; do
	[ -s "/etc/kubernetes/manifests/$name.yaml" ] || echo "absent $name"
done
# getent hosts would first ask DNS for an IPv6 address, and wait for a name server that is down.
[ -z "$DOMAIN" ] || timeout "$PATIENCE" getent ahosts "$DOMAIN" >/dev/null || echo unresolved
! grep -qs ^/ /proc/swaps || echo swap
df -Pk "$@" 2>/dev/null | sed '1d; s/^/disk /'
if [ -n "$PROXY_PORT" ]; then
	# shellcheck disable=SC2016 # For bash.
	answer=$(timeout "$PATIENCE" bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" && printf "GET /livez HTTP/1.0\r\n\r\n" >&3 && read -r _ code _ <&3 && echo "$code"' "$PROXY_PORT" 2>/dev/null)
	echo "proxy ${answer:-nothing}"
fi
if [ -e /var/lib/kubelet/config.yaml ]; then
	resolvers=$(sed -n 's/^resolvConf: \(\/.*\)/\1/p' /var/lib/kubelet/config.yaml)
	[ -z "$resolvers" ] || [ -e "$resolvers" ] || echo "resolvers $resolvers"
fi
if grep -qs cri-dockerd /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/instance-config.yaml; then
	for unit in docker cri-docker; do systemctl -q is-active $unit || echo "stopped $unit"; done
fi
