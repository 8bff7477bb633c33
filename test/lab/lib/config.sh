# shellcheck shell=bash
# The Cluster file. `kubernetes` comes last, so that a test can append to it or after it.

lab_config() {
	local hosts=("$STATE"/node*) masters=1 i
	local nodes=${#hosts[@]}
	check_up
	while (($#)); do
		[[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage
		case $1 in
		--masters) masters=$2 ;;
		--nodes) nodes=$2 ;;
		*) usage ;;
		esac
		shift 2
	done
	((nodes <= ${#hosts[@]})) || die "the lab has ${#hosts[@]} hosts; run: lab up $nodes"
	((masters <= nodes)) || die "$masters masters do not fit on $nodes hosts"

	cat <<YAML
apiVersion: kubekeel/v1
kind: Cluster
metadata:
  name: lab
spec:
  ssh:
    user: root
    privateKeyPath: '${KEY//\'/\'\'}'
  hosts:
YAML
	for ((i = 1; i <= nodes; i++)); do
		echo "  - {name: node$i, address: $(address "node$i")}"
	done
	cat <<YAML
  roleGroups:
    control-plane: [$(names 1 "$masters")]
    etcd: [$(names 1 "$masters")]
    worker: [$(names $((masters < nodes ? masters + 1 : 1)) "$nodes")]
  etcd:
    type: kubeadm
  network:
    plugin: bridge
  kubernetes:
YAML
	[[ $(kind) == vm ]] || cat <<YAML
    # The connection table's limits belong to the machine, which hosts may not change.
    kubeProxyConfiguration:
      conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
YAML
}

names() { seq -s ', ' -f 'node%g' "$1" "$2"; }
