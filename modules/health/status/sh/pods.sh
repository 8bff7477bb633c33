# Prints the name server that the kubelet gives to pods, and each pod's network namespace, as CNI has noted it.
sed -n '/^clusterDNS:/{n;s/^ *- *"\{0,1\}\([^"]*\).*/server \1/p}' /var/lib/kubelet/config.yaml 2>/dev/null
for result in /var/lib/cni/results/*-eth0; do
	path=$(sed -n 's/.*"netns":"\([^"]*\)".*/\1/p' "$result" 2>/dev/null)
	[ ! -e "$path" ] || sed -n 's|.*\["K8S_POD_NAMESPACE","\([^"]*\)"\].*|pod \1 '"$path"'\n|p' "$result"
	[ $((count += 1)) -lt 20 ] || break
done
true
