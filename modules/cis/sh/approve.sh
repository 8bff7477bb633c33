# Written by kk. Approves a kubelet's request for a serving certificate, if that names only the node
# and the addresses that the Cluster file gives it. The list has a line "NODE ADDRESS..." for each.
PATH=/usr/local/bin:$PATH
list=/etc/kubernetes/serving-names
k() { kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /run/kubekeel-cache --request-timeout 20s "$@"; }

# allowed prints each line that kubectl may show of a node's request.
allowed() {
	node=$1
	shift
	printf '%s\n' Subject: "Common Name: system:node:$node" 'Serial Number:' 'Organization: system:nodes' 'Subject Alternative Names:' "DNS Names: $node"
	for address; do printf '%s\n' "IP Addresses: $address" "$address"; done
}

requests=$(k get csr --field-selector spec.signerName=kubernetes.io/kubelet-serving \
	-o 'jsonpath={range .items[*]}{.metadata.name} {.spec.username} {.status.conditions[*].type}{"\n"}{end}') || exit
echo "$requests" | while read -r request user decided; do
	if [ -n "$decided" ] || [ "$user" = "${user#system:node:}" ]; then continue; fi
	names=$(awk -v node="${user#system:node:}" '$1 == node' $list)
	shown=$(k describe csr --show-events=false -- "$request" | sed -n '/^Subject:/,$p' | awk 'NF { $1 = $1; print }')
	# shellcheck disable=SC2086 # The line is its words.
	if [ -n "$names" ] && [ -n "$shown" ] && ! echo "$shown" | grep -qvxF "$(allowed $names)"; then
		k certificate approve -- "$request" || exit
	else
		echo "left $request of $user alone, since it asks for more than $list allows"
	fi
done
