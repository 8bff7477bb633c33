# shellcheck shell=bash
# Debian packages for a host, which has no way to fetch them.

lab_install() {
	local node=$1 debs
	shift
	check_node "$node"
	debs=$(cached packages build_packages "$@")
	# shellcheck disable=SC2016 # for the host's shell
	tar -C "$debs" -c . | lab_ssh "$node" 'cd "$(mktemp -d)" && tar -x || exit
		trap "rm -r $PWD" EXIT
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-upgrade -o Dpkg::Options::=--force-unsafe-io ./*.deb >log 2>&1 || { cat log >&2; exit 1; }'
}

# build_packages DIR PACKAGE... fetches the packages and all that they depend on.
build_packages() {
	local dir=$1 IFS=,
	shift
	debian --variant=extract "--include=$*" --skip=essential/unlink \
		--extract-hook="cp \"\$1\"/var/cache/apt/archives/*.deb ${dir@Q}" bookworm /dev/null
}
