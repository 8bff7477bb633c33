# A kubelet listens only once it has accepted its settings.
pid=$(systemctl show --value -p MainPID kubelet) && ss -Hltnp | grep -q "pid=$pid,"
