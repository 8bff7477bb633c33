# shellcheck shell=bash
# Debian packages for a host, which has no way to fetch them.

lab_install() {
	local node=$1 suite debs
	shift
	check_node "$node"
	suite=$(sed -n 's/^VERSION_CODENAME=//p' "$STATE/rootfs/usr/lib/os-release")
	debs=$(cached packages build_packages "$suite" "$@")
	# shellcheck disable=SC2016 # for the host's shell
	tar -C "$debs" -c . | lab_ssh "$node" 'cd "$(mktemp -d)" && tar -x || exit
		trap "rm -r $PWD" EXIT
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-upgrade -o Dpkg::Options::=--force-unsafe-io ./*.deb >log 2>&1 || { cat log >&2; exit 1; }'
}

# build_packages DIR SUITE PACKAGE... fetches the packages and all that they depend on.
build_packages() {
	local dir=$1 suite=$2 IFS=,
	shift 2
	debian --variant=extract "--include=$*" --skip=essential/unlink \
		--extract-hook="cp \"\$1\"/var/cache/apt/archives/*.deb ${dir@Q}" "$suite" /dev/null
}
