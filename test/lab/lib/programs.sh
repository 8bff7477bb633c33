# shellcheck shell=bash
# Real programs for the lab's artifact, from packages and from the Go modules in tools/.

# programs KUBERNETES-VERSION KUBERNETES ETCD CONTAINERD RUNC METALLB prints a folder of programs on each line.
programs() {
	local version=$1 kubernetes=$2 etcd=$3 containerd=$4 runc=$5 metallb=$6 module
	if [[ $kubernetes == conda ]]; then
		cached kubernetes build_conda kubernetes-{server,node,client}="$version"
	else
		tool "$kubernetes" build_kubernetes
	fi
	cached plugins build_conda "cni-plugins=$CNI_VERSION" "kubernetes-helm=$HELM_VERSION"
	cached busybox build_deb busybox-static bin/busybox
	cached registry build_deb docker-registry usr/bin/docker-registry
	if [[ $runc == debian ]]; then
		cached runc build_deb runc usr/sbin/runc
	else
		tool runc build_runc
	fi
	cached haproxy build_root haproxy haproxy /usr/sbin/haproxy
	cached netfilter build_netfilter
	for module in "$containerd" "$etcd" coredns crictl "$metallb"; do tool "$module" build_go; done
}

# tool MODULE BUILDER prints the folder of what a module of tools/ builds.
tool() {
	local code
	code=$(digest "$HERE/tools/$1")
	cached "$1" "$2" "$1" "$code"
}

lab_tool() {
	[[ -f $HERE/tools/$1/go.mod ]] || die "test/lab/tools has no module '$1'"
	tool "$1" build_go
}

module_version() { go -C "$HERE/tools/$1" list -m -f '{{.Version}}' "$2"; }

build_conda() {
	local out=$1 file
	shift
	micromamba create --yes --quiet --prefix "$out/env" --override-channels --channel conda-forge "$@"
	for file in "$out"/env/bin/{kube*,helm*} "$out"/env/lib/cni*; do cp -rL "$file" "$out"; done
	remove "$out/env"
}

# build_deb OUT PACKAGE FILE takes one file out of a Debian package.
build_deb() {
	debian --variant=extract --include="$2" bookworm "$1/root"
	cp "$1/root/$3" "$1"
	remove "$1/root"
}

# build_root OUT NAME PACKAGES PATTERN... makes NAME.root, the root folder of an
# image: the programs of Debian's packages that match, and all that they load.
build_root() {
	local root=$1/root to=$1/$2.root libs=/lib/x86_64-linux-gnu pattern program file
	debian --variant=extract --include="$3" bookworm "$root"
	install -D "$root$libs/ld-linux-x86-64.so.2" -t "$to/lib64"
	for pattern in "${@:4}"; do
		for program in "$root"$pattern; do
			program=${program#"$root"}
			install -D "$root$program" "$to$program"
			for file in $(chroot "$root" $libs/ld-linux-x86-64.so.2 --list "$program" | sed -n 's/.*=> \([^ ]*\).*/\1/p'); do
				install -D "$root$file" -t "$to$libs"
			done
		done
	done
	for file in "$root"/etc/{protocols,services}; do
		[[ ! -e $file ]] || install -D -m 644 "$file" -t "$to/etc"
	done
	remove "$root"
}

# build_netfilter OUT gathers what kube-proxy runs in its three modes.
build_netfilter() {
	local name
	build_root "$1" netfilter nftables,iptables,ipset,conntrack,netbase \
		/usr/sbin/{nft,xtables-nft-multi,conntrack,ipset} '/usr/lib/x86_64-linux-gnu/xtables/*.so'
	for name in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$1/netfilter.root/usr/sbin/$name"; done
}

# compile OUT MODULE LDFLAGS FLAG... builds a module's tools. Without DWARF it is a fifth faster.
compile() {
	local packages=tool
	grep -q '^tool' "$HERE/tools/$2/go.mod" || packages=./...
	go -C "$HERE/tools/$2" build -buildvcs=false -trimpath -gcflags=all=-dwarf=false -ldflags="-s -w $3" "${@:4}" -o "$1/" "$packages"
}

build_go() {
	CGO_ENABLED=0 compile "$1" "$2" '' -tags no_btrfs
	[[ ! -e $1/server ]] || mv "$1/server" "$1/etcd"
}

# build_kubernetes stamps the version in, as upstream's release does.
build_kubernetes() {
	local version minor package stamp=''
	version=$(module_version "$2" k8s.io/kubernetes)
	IFS=. read -r _ minor _ <<<"$version"
	for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
		stamp+=" -X $package.gitVersion=$version -X $package.gitMajor=1 -X $package.gitMinor=$minor"
	done
	CGO_ENABLED=0 compile "$1" "$2" "$stamp"
}

# build_runc links statically and with seccomp, as upstream's release does.
build_runc() {
	need gcc:gcc pkg-config:pkg-config
	pkg-config --exists libseccomp || need libseccomp-dev:libseccomp-dev
	CGO_ENABLED=1 compile "$1" "$2" '-linkmode external -extldflags -static' -tags 'seccomp netgo osusergo'
}
