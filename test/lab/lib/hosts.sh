# shellcheck shell=bash
# The lab's network, and the life of its hosts.

lab_up() {
	local kind=${KK_LAB_HOSTS:-namespaces} root i
	[[ $1 =~ ^[1-9][0-9]?$ ]] || die "'$1' is not a number of hosts; give 1 to 99"
	[[ $kind == namespaces || $kind == vm ]] || die "KK_LAB_HOSTS is '$kind'; give namespaces or vm"
	need ip:iproute2 ssh:openssh-client
	root=$("${kind}_rootfs")
	lab_down
	mkdir -p "$STATE"
	chmod 700 "$STATE"
	[[ $kind == vm ]] || check_room "$1"
	echo "$kind" >"$STATE/kind"
	ln -s "$root" "$STATE/rootfs"
	ssh-keygen -q -t ed25519 -N '' -C lab -f "$KEY"

	ip netns add "$NETNS"
	ip -n "$NETNS" -batch - <<-BATCH
		link set lo up
		link add br0 address 02:77:00:00:00:01 type bridge
		address add $SUBNET.1/24 dev br0
		link set br0 up
	BATCH
	# As a router with no routes, the gateway refuses at once what it would otherwise drop.
	nsenter --net="/run/netns/$NETNS" sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'

	for ((i = 1; i <= $1; i++)); do
		make_disk "node$i"
		power_on "node$i"
	done
	for ((i = 1; i <= $1; i++)); do await_ssh "node$i"; done
	say "$1 up, from node1 at $(address node1)"
}

# check_room HOSTS warns of a disk so full that the kubelets, which take it for their own, would evict pods.
check_room() {
	local size free wanted
	read -r size free < <(df --block-size=1G --output=size,avail "$STATE" | tail -n 1)
	wanted=$((size * 15 / 100 + 2 * $1))
	((free >= wanted)) || say "$STATE has $free GiB free; with under $wanted, a kubelet may evict pods"
}

lab_down() {
	local dir
	for dir in "$STATE"/node*; do power_off "${dir##*/}"; done
	if [[ -e /run/netns/$NETNS ]]; then
		# Whatever `lab exec` left running would keep the namespace alive.
		ip netns pids "$NETNS" | xargs -r kill -KILL 2>/dev/null || true
		ip netns delete "$NETNS"
	fi
	remove "$STATE"
}

lab_stop() {
	check_node "$1"
	power_off "$1"
}

lab_start() {
	check_node "$1"
	if ! running "$1"; then
		power_off "$1"
		power_on "$1"
	fi
	await_ssh "$1"
}

lab_reimage() {
	lab_stop "$1"
	make_disk "$1"
	lab_start "$1"
}

lab_exec() {
	[[ $1 != -- ]] || shift
	(($#)) || usage
	check_up
	unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
	exec nsenter --net="/run/netns/$NETNS" -- "$@"
}

lab_ssh() {
	local node=$1 patience=15
	shift
	check_node "$node"
	[[ $(kind) != vm ]] || patience=60
	lab_exec ssh -F /dev/null -i "$KEY" -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes \
		-o ConnectTimeout=$patience -o ServerAliveInterval=$patience -o UserKnownHostsFile="$STATE/$node/known_hosts" \
		-o UpdateHostKeys=no -o KexAlgorithms=curve25519-sha256 -- "root@$(address "$node")" "$@"
}

# kind prints what the lab's hosts are. The functions that differ begin with that word.
kind() { if [[ -s $STATE/kind ]]; then cat "$STATE/kind"; else echo namespaces; fi; }

# A fixed MAC keeps the neighbours' ARP entries right across a reboot.
mac() { printf '02:77:00:00:00:%02x\n' $((10 + ${1#node})); }

address() { echo "$SUBNET.$((10 + ${1#node}))"; }

check_up() { [[ -e /run/netns/$NETNS && -e $KEY ]] || die "lab '$LAB' is not up; run: lab up 3"; }

check_node() {
	check_up
	[[ $1 =~ ^node[0-9]+$ && -d $STATE/$1 ]] || die "no host '$1'; the lab has: $(cd "$STATE" && echo node*)"
}

# make_disk NODE writes what an installer would: a name, an identity and the operator's key.
make_disk() {
	local disk=$STATE/$1/disk name=bare-${1#node} type home
	local top=$disk/upper
	remove "$disk"
	mkdir -p "$top/etc/ssh" "$top/home" "$disk/work" "$STATE/$1/root"
	echo "$name" >"$top/etc/hostname"
	printf '127.0.0.1\tlocalhost\n127.0.1.1\t%s\n' "$name" >"$top/etc/hosts"
	tr -d - </proc/sys/kernel/random/uuid >"$top/etc/machine-id"
	for type in ed25519 ecdsa; do
		ssh-keygen -q -t $type -N '' -C "$name" -f "$top/etc/ssh/ssh_host_${type}_key"
	done
	echo "$(address "$1") $(<"$top/etc/ssh/ssh_host_ed25519_key.pub")" >"$STATE/$1/known_hosts"
	for home in root home/ops; do
		install -d -m 700 "$top/$home" "$top/$home/.ssh"
		install -m 600 "$KEY.pub" "$top/$home/.ssh/authorized_keys"
		chown -R --reference="$STATE/rootfs/$home" "$top/$home"
	done
	[[ $(kind) != vm ]] || vm_disk "$1"
}

power_on() {
	rm -f "$STATE/$1/launcher"
	"$(kind)_power_on" "$1"
}

power_off() {
	local pid
	if running "$1"; then
		read -r pid _ <"$STATE/$1/launcher"
		kill -KILL "$pid" 2>/dev/null || true
		within 60 stopped "$1" || die "$1 will not end; its process is $pid"
	fi
	within 60 cgroup_clear "$1" || die "$1 has processes that will not end; its cgroups are listed in $STATE/$1/cgroups"
	# The kernel would remove the link too, but perhaps after the next boot wants its name.
	ip -n "$NETNS" link delete "$1" 2>/dev/null || true
	rm -f "$STATE/$1"/{launcher,cgroups}
}

# started PID prints when a live process began, which tells it from a later one with its number.
started() {
	local stat
	read -ra stat 2>/dev/null < <(sed 's/.*) //' "/proc/$1/stat" 2>/dev/null) && [[ ${stat[0]} != Z ]] &&
		echo "$(</proc/sys/kernel/random/boot_id):${stat[19]}"
}

running() {
	local pid since
	read -r pid since 2>/dev/null <"$STATE/$1/launcher" && [[ $(started "$pid") == "$since" ]]
}

stopped() { ! running "$1"; }

await_ssh() {
	local patience=90
	[[ $(kind) != vm ]] || patience=900
	within $patience settled "$1" && running "$1" && return
	cat "$STATE/$1/console" >&2
	die "$1 did not boot; 'lab down' cleans up"
}

# settled NODE succeeds when there is nothing left to wait for: SSH answers, or the host died.
settled() {
	[[ -s $STATE/$1/launcher ]] || return 1
	! running "$1" || (lab_ssh "$1" test ! -e /run/nologin) </dev/null &>/dev/null
}

# within SECONDS COMMAND... repeats a command until it succeeds.
within() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.1
	done
}
