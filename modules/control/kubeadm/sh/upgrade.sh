# Runs kubeadm upgrade with these arguments, and with stdin as its config.
config=/run/kubekeel-upgrade.yaml
trap 'rm -f "$config"' EXIT
cat >"$config" && kubeadm upgrade "$@" --config "$config"
