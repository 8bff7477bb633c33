package support

// partFunction prints a name and the end of a command's output, each after a
// NUL. A line that the limit has cut is dropped, as redact might not know it.
const partFunction = `part() {
	printf '\0%s\0' "$1"; shift
	{ echo; timeout "$PATIENCE" "$@" 2>&1 </dev/null; } | tr -d '\0' | tail -c 2000000 | tail -n +2
}
`

// hostScript takes containerd's socket. It names each file that it reads, and
// none of them is a key or a kubeconfig.
const hostScript = `part system.txt sh -c 'date; uname -a; cat /etc/os-release /proc/loadavg /proc/meminfo /proc/swaps; df -hlP; df -ilP'
part units.txt systemctl list-units --all --no-pager --plain 'kube*' 'containerd*' '*etcd*' 'k8s-*' 'registry*'
part failed-units.txt systemctl list-units --failed --no-pager --plain
part network.txt sh -c 'ip address; ip route; ip -6 route; ss -lntup'
part firewall.txt sh -c 'nft list ruleset; iptables-save'
part containers.txt sh -c 'for what in tasks containers images; do ctr --address "$1" --namespace k8s.io $what list; done' sh "$1"
part installed.txt sh -c 'for item in /var/lib/kubekeel/files/*; do paste -s "$item"; done'
for unit in kubelet containerd etcd; do part "journal/$unit.log" journalctl -q --no-pager -o short-iso -n "$KEEP" -u "$unit"; done
part journal/others.log journalctl -q --no-pager -o short-iso -n "$KEEP" -u 'kubekeel-*' -u 'k8s-*' -u 'backup-etcd*'
part journal/kernel.log journalctl -q --no-pager -o short-iso -n "$KEEP" -k
for file in /etc/hosts /etc/resolv.conf /etc/etcd.env /etc/containerd/config.toml /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist \
	/etc/kubernetes/kubeadm-config.yaml /etc/kubernetes/manifests/*.yaml /etc/kubekey/haproxy/haproxy.cfg \
	/etc/systemd/system/kubelet.service.d/*.conf /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env; do
	[ ! -f "$file" ] || part "files$file" cat "$file"
done
for log in /var/log/pods/kube-system_*/*/*.log /var/log/pods/metallb-system_*/*/*.log; do
	[ ! -f "$log" ] || part "${log#/var/log/}" tail -n "$KEEP" "$log"
done`

// clusterScript takes kubectl's command line. Workloads are listed and not
// dumped, since their specs may hold passwords.
const clusterScript = `part version.txt "$@" version
part readyz.txt "$@" get --raw '/readyz?verbose'
part nodes.txt "$@" describe nodes
part pods.txt "$@" get pods --all-namespaces -o wide
part workloads.txt "$@" get deployments,daemonsets,statefulsets,poddisruptionbudgets --all-namespaces -o wide
part services.txt "$@" get services,endpointslices --all-namespaces -o wide
part events.txt "$@" get events --all-namespaces --sort-by=.lastTimestamp
part configmaps.yaml "$@" get configmap --namespace=kube-system --ignore-not-found -o yaml kubeadm-config kubelet-config kube-proxy coredns nodelocaldns`
