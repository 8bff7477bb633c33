# Takes containerd's socket. It names each file that it reads, and none of them is a key or a
# kubeconfig.
# shellcheck disable=SC2016 # The inner shells expand them.
part system.txt sh -c 'date; uname -a; cat /etc/os-release /proc/loadavg /proc/meminfo /proc/swaps; df -hlP; df -ilP'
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
done
