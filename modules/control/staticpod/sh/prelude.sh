# Takes containerd's socket, and leaves the components' names as arguments.
socket=$1; shift
k8s() { ctr --address "$socket" --namespace k8s.io "$@"; }
running() {
	tasks=$(k8s tasks list) || exit
	for name; do
		k8s containers list -q "labels.\"io.kubernetes.container.name\"==$name,labels.\"io.kubernetes.pod.namespace\"==kube-system"
	done | while read -r id; do echo "$tasks" | grep -q "^$id .*RUNNING" && echo "$id"; done
	true
}
