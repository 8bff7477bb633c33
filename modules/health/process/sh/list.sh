# Prints the host's time, the named units, and kube-system's containers. It needs neither the
# kubelet nor containerd: a container runs if a process has its ID in its cgroup.
echo "now $(date +%s%N)"
TZ=UTC systemctl show -p Id,LoadState,SubState,NRestarts,ExecMainStartTimestamp -- "$@"
# The links come first, or a container that starts in between would seem to have exited.
find /var/log/containers -name '*_kube-system_*.log' -printf 'container %T@ %f %l\n' 2>/dev/null
cat /proc/[0-9]*/cgroup 2>/dev/null | grep -o '[0-9a-f]\{64\}' | uniq | sed 's/^/running /'
# A kubelet that is stopped as it starts a container never makes that link. containerd's bundle names it too.
find /run/containerd/io.containerd.runtime.v2.task/k8s.io -maxdepth 2 -name config.json -printf 'bundle %T@ %p\n' \
	-exec grep -Ho 'cri\.container-name":"[^}]*cri\.sandbox-namespace":"kube-system"' {} + 2>/dev/null
true
