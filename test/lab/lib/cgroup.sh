# shellcheck shell=bash
# A cgroup of its own for each host, on cgroup v1, hybrid and v2 machines.

cgroup_v2() { [[ $(stat -fc %T /sys/fs/cgroup) == cgroup2fs ]]; }

# cgroup_mounts prints "TYPE OPTIONS MOUNTPOINT CURRENT" for each hierarchy.
cgroup_mounts() {
	local controllers path mountpoint
	while IFS=: read -r _ controllers path; do
		if [[ $controllers ]]; then
			mountpoint=$(findmnt -nf -t cgroup -O "$controllers" -o TARGET) || continue
			echo "cgroup ${controllers/#name=/none,name=} $mountpoint $mountpoint${path%/}"
		else
			mountpoint=$(findmnt -nf -t cgroup2 -o TARGET) || continue
			echo "cgroup2 rw $mountpoint $mountpoint${path%/}"
		fi
	done </proc/self/cgroup
}

# cgroup_create NODE makes the host's cgroups below the current ones, so that
# the caller's limits still hold. It records them first, for `lab down`.
cgroup_create() {
	local list=$STATE/$1/cgroups current
	cgroup_mounts | sed "s|\$|/$NETNS-$1|" >"$list"
	while read -r _ _ _ dir; do
		current=${dir%/*}
		if cgroup_v2; then cgroup_delegate "$current"; fi
		mkdir -p "$dir"
		if [[ -e $dir/cpuset.memory_migrate ]]; then
			cat "$current/cpuset.cpus" >"$dir/cpuset.cpus"
			cat "$current/cpuset.mems" >"$dir/cpuset.mems"
		fi
	done <"$list"
}

# cgroup_delegate DIR hands DIR's controllers to its children. v2 allows that
# only in a cgroup without processes, so the launcher steps out of its scope.
cgroup_delegate() {
	local controller
	if [[ $1 == */$NETNS-*.scope ]]; then
		mkdir -p "$1/launcher"
		echo $$ >"$1/launcher/cgroup.procs"
		sed 's/[^ ]\+/+&/g' "$1/cgroup.controllers" >"$1/cgroup.subtree_control"
	fi
	for controller in cpu cpuset memory pids; do
		grep -qw "$controller" "$1/cgroup.subtree_control" ||
			die "$1 does not hand the $controller controller down; use a machine that runs systemd"
	done
}

cgroup_join() {
	local dir
	while read -r _ _ _ dir; do echo 0 >"$dir/cgroup.procs"; done <"$STATE/$1/cgroups"
}

# cgroup_mount NODE ROOT mounts the machine's hierarchies inside a host.
cgroup_mount() {
	local type options mountpoint
	cgroup_v2 || mount -t tmpfs -o mode=755 tmpfs "$2/sys/fs/cgroup"
	while read -r type options mountpoint _; do
		mkdir -p "$2$mountpoint"
		mount -t "$type" -o "$options" "$type" "$2$mountpoint"
	done <"$STATE/$1/cgroups"
}

# cgroup_clear NODE kills what is in the host's cgroups, and succeeds once they are gone.
cgroup_clear() {
	local list=$STATE/$1/cgroups dir file left=0
	[[ -e $list ]] || return 0
	while read -r _ _ _ dir; do
		[[ $dir == */$NETNS-$1 && -d $dir ]] || continue
		grep -rh --include=cgroup.procs "^[1-9]" "$dir" | xargs -r kill -KILL
		# A frozen process does not die until it is thawed.
		while read -r file; do echo THAWED >"$file"; done < <(find "$dir" -name freezer.state)
		find "$dir" -depth -type d -exec rmdir {} + || left=1
	done <"$list" 2>/dev/null
	return $left
}
