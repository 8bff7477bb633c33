# Runs a command while the kubelet is stopped, and starts it again whatever happens.
trap 'systemctl start --no-block kubelet' EXIT; trap exit HUP TERM; systemctl stop kubelet && "$@"
