# Prints what tells how a host was set up, one "key value" a line, and changes nothing.
version() { grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1; }
# program prints the file that a unit runs, which need not be the first on the PATH.
program() { systemctl show --value -p ExecStart "$1" | sed -n 's/^{ path=\([^ ]*\).*/\1/p' | tail -n 1; }
packaged() { dpkg -S "$1" >/dev/null 2>&1 || rpm -qf "$1" >/dev/null 2>&1; }
units=/etc/systemd/system

echo "hostname $(cat /proc/sys/kernel/hostname)"
! grep -qs '^# Written by kk' $units/kubelet.service.d/10-kubeadm.conf /etc/etcd.env || echo kk-layout
[ ! -e $units/k8s-certs-renew.timer ] || echo renews
kubelet=$(program kubelet)
if [ -x "$kubelet" ]; then
	echo "kubelet $("$kubelet" --version | version)"
	if packaged "$kubelet"; then
		{ apt-mark showhold; grep -hs '^exclude' /etc/yum.repos.d/*.repo /etc/dnf/dnf.conf; zypper -q locks; } 2>/dev/null | grep -q kube && echo held
		echo packaged
	fi
	pid=$(systemctl show --value -p MainPID kubelet)
	[ "$pid" = 0 ] || tr '\0' '\n' <"/proc/$pid/cmdline" | sed '1d; s/^/kubelet-word /'
fi
[ ! -e /etc/etcd.env ] || echo "etcd $("$(program etcd)" --version | version)"
containerd=$(program containerd)
if [ -x "$containerd" ]; then
	echo "containerd $("$containerd" --version | version)"
	echo "runc $(runc --version 2>/dev/null | version)"
	! packaged "$containerd" || echo containerd-packaged
	! systemctl show --value -p ExecStart containerd | grep -qE -e ' (--config|-c)[ =]' || echo containerd-elsewhere
fi
! command -v dockerd >/dev/null || echo docker
for file in /etc/docker/certs.d/*/*.crt /etc/docker/certs.d/*/*.cert /etc/docker/certs.d/*/*.key; do
	[ ! -e "$file" ] || echo "docker-cert $file"
done
for file in /etc/cni/net.d/*.conf* /etc/cni/net.d/*.json; do
	[ ! -e "$file" ] || echo "cni $file"
done
for file in /etc/containerd/certs.d/*/hosts.toml; do
	[ ! -e "$file" ] || echo "registry-file $file"
done
