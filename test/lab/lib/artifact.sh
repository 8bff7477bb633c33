# shellcheck shell=bash
# The lab's artifact: real programs that mkartifact assembles, or else an export.

CNI_VERSION=1.3.0
HELM_VERSION=4.2.0

lab_artifact() {
	local version=${1:-v1.34.3} dir
	version=${version#v}
	[[ $(uname -m) == x86_64 ]] || die "the lab runs on x86-64 only"
	command -v go >/dev/null || die "go is not on PATH; install Go, or keep your PATH with: sudo env PATH=\"\$PATH\" ..."
	if command -v micromamba >/dev/null; then
		dir=$(assembled "$version")
	else
		dir=$(exported "$version")
	fi

	# Every change to the format leaves a few hundred megabytes behind.
	touch "$dir"
	find "$CACHE" -maxdepth 1 -name 'artifact-*' -mmin +360 -exec rm -rf {} +
	echo "$dir/kubekeel-v$version.tar"
}

# exported VERSION prints the folder of an artifact that kk downloads from the makers.
exported() {
	local code
	[[ $1 =~ ^1\.[0-9]+\.[0-9]+$ ]] || die "'$1' is not a Kubernetes release; give one like v1.34.3"
	[[ -z ${KK_LAB_EXTRA:-} ]] || die "KK_LAB_EXTRA needs micromamba on PATH; install it, or unset KK_LAB_EXTRA"
	code=$(digest "$HERE"/../../{modules/export,runtime/artifact})
	cached artifact-exported build_export "$1" "$code" "${KK_MIRROR:-}" "${KK_IMAGE_MIRROR:-}"
}

build_export() {
	say "micromamba is not on PATH, so kk artifact export downloads upstream's own builds"
	# An export dials no host, so the addresses are only examples.
	cat >"$1/cluster.yaml" <<-YAML
		apiVersion: kubekeel/v1
		kind: Cluster
		metadata: {name: lab}
		spec:
		  hosts: [{name: node1, address: 203.0.113.11, arch: amd64}]
		  roleGroups: {control-plane: [node1], etcd: [node1], worker: [node1]}
		  etcd: {type: kubeadm}
		  network: {plugin: bridge}
		  loadBalancer: {type: metallb}
	YAML
	CGO_ENABLED=0 go -C "$HERE/../.." build -buildvcs=false -ldflags='-s -w' -o "$1/kk" ./cmd/kk
	KK_CACHE=${KK_CACHE:-$CACHE/downloads} "$1/kk" artifact export -f "$1/cluster.yaml" -o "$1/kubekeel-v$2.tar" \
		--with-kubernetes "v$2" --image docker.io/library/busybox:lab=docker.io/library/busybox:1.37.0
	rm "$1/kk"
}

# assembled VERSION prints the folder of an artifact made from packages and Go modules.
assembled() {
	local version=$1 etcd extra='' dir
	case $version in
	1.34.3) etcd=etcd ;;
	1.33.4) etcd='etcd-3.5' ;;
	*) die "the lab cannot build Kubernetes 'v$1'; choose v1.34.3 or v1.33.4" ;;
	esac
	if [[ ${KK_LAB_EXTRA:-} ]]; then
		[[ -d $KK_LAB_EXTRA ]] || die "KK_LAB_EXTRA is '$KK_LAB_EXTRA', which is not a folder"
		extra=$(realpath "$KK_LAB_EXTRA")
	fi

	# One assignment each, since a failure inside an argument would go unnoticed.
	local programs=() root code module
	dir=$(cached kubernetes build_conda kubernetes-{server,node,client}="$version")
	programs+=("$dir")
	dir=$(cached plugins build_conda "cni-plugins=$CNI_VERSION" "kubernetes-helm=$HELM_VERSION")
	programs+=("$dir")
	dir=$(cached debs build_debs)
	programs+=("$dir")
	dir=$(cached haproxy build_haproxy)
	programs+=("$dir")
	for module in containerd "$etcd" coredns metallb; do
		code=$(digest "$HERE/tools/$module")
		dir=$(cached "$module" build_go "$module" "$code")
		programs+=("$dir")
	done
	root=$(rootfs)
	code=$(digest "$HERE"/{mkartifact,chart,../../runtime/artifact} ${extra:+"$extra"})
	code+=$(declare -f stage_images stage_netfilter | sha256sum)
	cached artifact build_artifact "$version" "$etcd" "$root" "$extra" "$code" "${programs[@]}"
}

build_conda() {
	local out=$1 file
	shift
	command -v micromamba >/dev/null ||
		die "micromamba is not on PATH; the lab needs it to get Kubernetes from conda-forge, so install it first"
	micromamba create --yes --quiet --prefix "$out/env" --override-channels --channel conda-forge "$@"
	for file in "$out"/env/bin/{kube*,helm*} "$out"/env/lib/cni*; do cp -rL "$file" "$out"; done
	remove "$out/env"
}

build_debs() {
	debian --variant=extract --include=runc,busybox-static bookworm "$1/root"
	cp "$1"/root/{usr/sbin/runc,bin/busybox} "$1"
	remove "$1/root"
}

# build_haproxy makes the root folder of an image: Debian's haproxy and what it loads.
build_haproxy() {
	local root=$1/root libs=/lib/x86_64-linux-gnu file
	debian --variant=extract --include=haproxy bookworm "$root"
	install -D "$root/usr/sbin/haproxy" -t "$1/haproxy.root/usr/sbin"
	install -D "$root$libs/ld-linux-x86-64.so.2" -t "$1/haproxy.root/lib64"
	for file in $(chroot "$root" $libs/ld-linux-x86-64.so.2 --list /usr/sbin/haproxy | sed -n 's/.*=> \([^ ]*\).*/\1/p'); do
		install -D "$root$file" -t "$1/haproxy.root$libs"
	done
	remove "$root"
}

build_go() {
	local packages=tool
	grep -q '^tool' "$HERE/tools/$2/go.mod" || packages=./...
	CGO_ENABLED=0 go -C "$HERE/tools/$2" build -buildvcs=false -trimpath -tags no_btrfs -ldflags='-s -w' -o "$1/" "$packages"
	[[ ! -e $1/server ]] || mv "$1/server" "$1/etcd"
}

# build_artifact OUT VERSION ETCD ROOTFS EXTRA KEY PROGRAMS...
build_artifact() {
	local out=$1 version=$2 etcd=$3 root=$4 extra=$5 dir file metallb
	local stage=$out/stage bin=$out/stage/programs libs=$root/usr/lib/x86_64-linux-gnu
	shift 6
	mkdir -p "$bin" "$stage/charts"
	for dir; do cp -rl "$dir"/* "$bin"; done

	metallb=$(module_version metallb go.universe.tf/metallb)
	tar -C "$HERE/chart" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX -c metallb |
		gzip -n >"$stage/charts/metallb-${metallb#v}.tgz"
	for file in ${extra:+"$extra"/*}; do
		if [[ -d $file && ${file##*/} =~ ^(files|charts|images)$ ]]; then
			: # mkartifact adds these
		elif [[ -f $stage/charts/${file##*/} ]]; then
			cp "$file" "$stage/charts"
		elif [[ -f $bin/${file##*/} || $file == */kube-vip ]]; then
			install "$file" "$bin"
		else
			die "$file replaces nothing; KK_LAB_EXTRA may hold: kube-vip files/ charts/ images/ $(cd "$stage/charts" && echo *) $(cd "$bin" && echo *)"
		fi
		say "using $file"
	done
	stage_images "$stage/images" "$bin" "$root"

	go -C "$HERE" run ./mkartifact -from "$stage" -extra "$extra" -o "$out/kubekeel-v$version.tar" \
		-kubernetes "v$version" -cni "v$CNI_VERSION" -helm "v$HELM_VERSION" -metallb "${metallb#v}" \
		-pause "$("$bin/kubeadm" config images list --kubernetes-version "v$version" | sed -n 's|.*/pause:||p')" \
		-runc "v$("$libs/ld-linux-x86-64.so.2" --library-path "$libs" "$bin/runc" --version | sed -n 's/^runc version \([0-9.]*\).*/\1/p')" \
		-containerd "$(module_version containerd github.com/containerd/containerd/v2)" \
		-coredns "$(module_version coredns github.com/coredns/coredns)" \
		-etcd "$(module_version "$etcd" go.etcd.io/etcd/server/v3 | cut -c2-)-0"
	remove "$stage"
}

module_version() { go -C "$HERE/tools/$1" list -m -f '{{.Version}}' "$2"; }

# stage_images DIR PROGRAMS ROOTFS lays out one root folder for each image.
stage_images() {
	local to=$1 bin=$2 root=$3 name
	for name in kube-{apiserver,controller-manager,scheduler,proxy} etcd; do
		mkdir -p "$to/$name/usr/local/bin"
		ln "$bin/$name" "$to/$name/usr/local/bin"
		# conda-forge's builds need the loader, though no library.
		[[ $name == etcd ]] || install -D "$root/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" -t "$to/$name/lib64"
	done
	for name in "$bin"/etcd?tl; do ln "$name" "$to/etcd/usr/local/bin"; done
	mv "$bin/haproxy.root" "$to/haproxy"
	for name in coredns node-cache controller speaker kube-vip; do
		[[ $name != kube-vip || -e $bin/$name ]] || continue
		mkdir -p "$to/$name"
		ln "$bin/$name" "$to/$name"
	done
	stage_netfilter "$to/kube-proxy" "$root"
	stage_netfilter "$to/node-cache" "$root"

	install -D "$bin/busybox" "$to/pause/bin/sleep"
	install -D "$bin/busybox" -t "$to/busybox/bin"
	for name in $("$bin/busybox" --list); do
		[[ $name == busybox ]] || ln -s busybox "$to/busybox/bin/$name"
	done
	mkdir "$to/busybox"/{etc,root}
	printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >"$to/busybox/etc/passwd"
	for name in "$to"/*; do install -d -m 1777 "$name/tmp"; done
}

# stage_netfilter DIR ROOTFS copies nft and iptables with all that they load.
stage_netfilter() {
	local to=$1 root=$2 file plugins=("$2"/usr/lib/x86_64-linux-gnu/xtables/*.so)
	local files=(/usr/sbin/{nft,xtables-nft-multi} "${plugins[@]#"$root"}") libraries
	libraries=$(for file in "${files[@]}"; do chroot "$root" /lib64/ld-linux-x86-64.so.2 --list "$file"; done)
	# shellcheck disable=SC2046 # library paths have no spaces
	chroot "$root" tar -C / -ch --hard-dereference "${files[@]#/}" etc/{protocols,services} \
		$(grep -o '[[:space:]]/[^ ]*' <<<"$libraries" | cut -c3- | sort -u) | tar -C "$to" -x
	for file in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$to/usr/sbin/$file"; done
}
