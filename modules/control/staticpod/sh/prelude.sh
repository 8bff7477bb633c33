# Takes containerd's socket, and leaves the components' names as arguments. It defines running,
# which lists the containers of the named ones, and signal and created, which take a container.
socket=$1; shift
k8s() { ctr --address "$socket" --namespace k8s.io "$@"; }
running() {
	tasks=$(k8s tasks list) || exit
	for name; do
		k8s containers list -q "labels.\"io.kubernetes.container.name\"==$name,labels.\"io.kubernetes.pod.namespace\"==kube-system"
	done | while read -r id; do echo "$tasks" | grep -q "^$id .*RUNNING" && echo "$id"; done
	true
}
signal() { k8s tasks kill --signal "$1" "$2"; }
created() { k8s containers info "$1" | sed -n 's/^ *"CreatedAt": "\(.*\)".*/\1/p'; }
# An adopted node may have its pods in Docker.
if grep -qs cri-dockerd /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/instance-config.yaml; then
	running() {
		for name; do
			docker ps -q --filter "label=io.kubernetes.container.name=$name" --filter label=io.kubernetes.pod.namespace=kube-system || exit
		done
	}
	signal() { docker kill --signal "$1" "$2" >/dev/null; }
	created() { docker inspect --format '{{.Created}}' "$1"; }
fi
