# Takes containerd's socket. The pods end before the kubelet's files change, so that
# two runtimes never run them at once, wherever this is cut off. kk defines flush.
socket=$1
systemctl stop kubelet || exit
# An API server would use all of its grace period. Through the CRI, the pod network takes its addresses back.
pods() { docker ps --quiet --filter label=io.kubernetes.pod.uid "$@"; }
pods --filter label=io.kubernetes.docker.type=container | xargs -r docker stop --time 4 >/dev/null
! command -v crictl >/dev/null || crictl --runtime-endpoint unix:///var/run/cri-dockerd.sock --timeout 20s rmp --all --force >/dev/null 2>&1
pods --all | xargs -r docker rm --force >/dev/null
[ -z "$(pods)" ] || { echo 'Docker still runs containers of pods' >&2 && exit 1; }
cd /var/lib/kubelet || exit
for file in config.yaml instance-config.yaml kubeadm-flags.env; do
	[ ! -e $file ] || { sed -i "s|unix://[/a-z]*/cri-dockerd.sock|unix://$socket|" $file && flush "$PWD/$file"; } || exit
done
