# Prints the host's time, the named units, and kube-system's containers. It needs neither the
# kubelet nor containerd: a container runs if a process has its ID in its cgroup.
echo "now $(date +%s%N)"
TZ=UTC systemctl show -p Id,LoadState,SubState,NRestarts,ExecMainStartTimestamp -- "$@"
cat /proc/[0-9]*/cgroup 2>/dev/null | grep -o '[0-9a-f]\{64\}' | uniq | sed 's/^/running /'
find /var/log/containers -name '*_kube-system_*.log' -printf 'container %T@ %f %l\n' 2>/dev/null
true
