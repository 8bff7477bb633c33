#!/bin/bash
# usage: plain.sh FOLDER KEY MASTER WORKER...
# The script that an operator would write in place of kk. FOLDER holds root/, the
# programs and configs as they go on a host, and images.tar.
set -euo pipefail
from=$1 key=$2 master=$3
shift 2
hosts=("$@")

on() {
	local host=$1
	shift
	ssh -F /dev/null -i "$key" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR \
		-o ControlMaster=auto -o ControlPath="$from/%h" -o ControlPersist=20 -- "root@$host" "$@"
}

# each FUNCTION HOST... runs on all at once, and fails if any does.
each() {
	local function=$1 host pid pids=()
	shift
	for host; do
		"$function" "$host" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
}

supply() {
	tar -C "$from/root" -c . | on "$1" "tar -C / -x --no-overwrite-dir && hostname n${1##*.} &&
		echo '$1 n${1##*.}' >>/etc/hosts && echo '$master lb.kubesphere.local' >>/etc/hosts &&
		sysctl -qw net.ipv4.ip_forward=1 && systemctl -q enable --now containerd && systemctl -q enable kubelet"
	on "$1" ctr -n k8s.io images import --local - <"$from/images.tar"
}

join() { on "$1" "$join_command --ignore-preflight-errors=all"; }

network() {
	local script='' address range
	while read -r address range; do
		if [[ $address == "$1" ]]; then
			script+="mkdir -p /etc/cni/net.d && sed 's,RANGE,$range,' /etc/bridge.json >/etc/cni/net.d/10-bridge.conflist"$'\n'
		else
			script+="ip route add $range via $address"$'\n'
		fi
	done <<<"$ranges"
	on "$1" sh -e <<<"$script"
}

kubectl() { on "$master" kubectl --kubeconfig /etc/kubernetes/admin.conf "$@"; }

each supply "${hosts[@]}"
on "$master" kubeadm init --config /etc/kubeadm.yaml --ignore-preflight-errors=all
join_command=$(on "$master" kubeadm token create --print-join-command)
each join "${hosts[@]:1}"
until ranges=$(kubectl get nodes -o "'jsonpath={range .items[*]}{.status.addresses[0].address} {.spec.podCIDR}{\"\\n\"}{end}'") &&
	(($(grep -c / <<<"$ranges") == ${#hosts[@]})); do
	sleep 0.2
done
each network "${hosts[@]}"
kubectl wait --for=condition=Ready --timeout=5m nodes --all
kubectl -n kube-system rollout status --timeout=2m deployment/coredns
