# shellcheck shell=sh
# Makes a bare host fit for kubeadm as its manual does, from programs and images that lie in /root/kit.
set -e
cd /root/kit
install -m 755 kubeadm kubectl kubelet containerd containerd-shim-runc-v2 ctr runc /usr/bin
mkdir -p /opt/cni/bin /etc/containerd /usr/lib/systemd/system/kubelet.service.d
install -m 755 cni/* /opt/cni/bin
printf '%s\n' net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1 >/etc/sysctl.d/k8s.conf
sysctl -qp /etc/sysctl.d/k8s.conf
cat >/etc/containerd/config.toml <<TOML
version = 3
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "$(grep /pause: images.txt)"
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true
TOML
cd /usr/lib/systemd/system
unit() { printf '[Service]\n%s\nRestart=always\nRestartSec=2\n[Install]\nWantedBy=multi-user.target\n' "$2" >"$1.service"; }
unit containerd 'Type=notify
ExecStart=/usr/bin/containerd
KillMode=process
Delegate=yes'
unit kubelet ExecStart=/usr/bin/kubelet
cat >kubelet.service.d/10-kubeadm.conf <<'UNIT'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
UNIT

# As the makers' packages would, one owns these files.
mkdir -p /root/kit/deb/DEBIAN
printf 'Package: kubelet\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: a stand-in\n' >/root/kit/deb/DEBIAN/control
cp -l --parents /usr/bin/kubelet /usr/bin/kubeadm /usr/bin/kubectl "$PWD/kubelet.service" "$PWD/kubelet.service.d/10-kubeadm.conf" /root/kit/deb
dpkg-deb -Znone --build /root/kit/deb /root/kubelet.deb >/dev/null
dpkg -i /root/kubelet.deb >/dev/null

systemctl -q enable --now containerd
systemctl -q enable kubelet
ctr -n k8s.io images import --local /root/kit/images.tar >/dev/null
