# shellcheck shell=bash
# The lab's artifact: real programs that mkartifact assembles, or else an export.

lab_artifact() {
	local version=${1:-$DEFAULT_RELEASE} dir
	version=${version#v}
	# An export can also get a release that the lab has no row for.
	[[ $version == *.*.* ]] || version=$(release "$version" | cut -d' ' -f1)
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
	[[ $1 =~ ^1\.[0-9]+\.[0-9]+$ ]] || die "'$1' is not a Kubernetes release; give one like v1.36.8"
	[[ -z ${KK_LAB_EXTRA:-} ]] || die "KK_LAB_EXTRA needs micromamba on PATH; install it, or unset KK_LAB_EXTRA"
	code=$(digest "$HERE"/../../{modules/supply/export,runtime/artifact})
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
	local row dirs root code extra=''
	if [[ ${KK_LAB_EXTRA:-} ]]; then
		[[ -d $KK_LAB_EXTRA ]] || die "KK_LAB_EXTRA is '$KK_LAB_EXTRA', which is not a folder"
		extra=$(realpath "$KK_LAB_EXTRA")
	fi
	# One assignment each, since a failure inside an argument would go unnoticed.
	row=$(release "$1")
	# shellcheck disable=SC2086 # a row is its words
	dirs=$(programs $row)
	root=$(namespaces_rootfs)
	code=$(digest "$HERE"/{mkartifact,chart,../../runtime/artifact} ${extra:+"$extra"})
	code+=$(declare -f stage_images | sha256sum)
	cached artifact build_artifact "$row" "$root" "$extra" "$dirs" "$code"
}

# build_artifact OUT ROW ROOTFS EXTRA PROGRAM-FOLDERS KEY
build_artifact() {
	local out=$1 root=$3 extra=$4 version etcd containerd metallb runc dir file
	local stage=$out/stage bin=$out/stage/programs libs=$root/usr/lib/x86_64-linux-gnu
	read -r version _ etcd containerd _ metallb <<<"$2"
	mkdir -p "$bin" "$stage/charts"
	while read -r dir; do cp -rl "$dir"/* "$bin"; done <<<"$5"
	mv "$bin/docker-registry" "$bin/registry"

	metallb=$(module_version "$metallb" go.universe.tf/metallb)
	cp -r "$HERE/chart/metallb" "$stage"
	printf 'version: %s\nappVersion: %s\n' "${metallb#v}" "$metallb" >>"$stage/metallb/Chart.yaml"
	tar -C "$stage" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX -c metallb |
		gzip -n >"$stage/charts/metallb-${metallb#v}.tgz"
	for file in ${extra:+"$extra"/*}; do
		if [[ -d $file && ${file##*/} =~ ^(files|charts|images)$ ]]; then
			: # mkartifact adds these
		elif [[ ${file##*/} == kubekey ]]; then
			continue # a scenario's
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

	# Debian's runc needs the hosts' libraries; upstream's is static.
	runc=$("$bin/runc" --version 2>/dev/null || "$libs/ld-linux-x86-64.so.2" --library-path "$libs" "$bin/runc" --version)
	go -C "$HERE" run ./mkartifact -from "$stage" -extra "$extra" -o "$out/kubekeel-v$version.tar" \
		-kubernetes "v$version" -cni "v$CNI_VERSION" -helm "v$HELM_VERSION" -metallb "${metallb#v}" \
		-pause "$("$bin/kubeadm" config images list --kubernetes-version "v$version" | sed -n 's|.*/pause:||p')" \
		-runc "v$(sed -n 's/^runc version \([0-9.]*\).*/\1/p' <<<"$runc")" \
		-containerd "$(module_version "$containerd" github.com/containerd/containerd/v2)" \
		-crictl "$(module_version crictl sigs.k8s.io/cri-tools)" \
		-coredns "$(module_version coredns github.com/coredns/coredns)" \
		-etcd "$(module_version "$etcd" go.etcd.io/etcd/server/v3 | cut -c2-)-0"
	remove "$stage"
}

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
	for name in kube-proxy node-cache; do cp -rlf "$bin/netfilter.root"/. "$to/$name"; done

	install -D "$bin/busybox" "$to/pause/bin/sleep"
	install -D "$bin/busybox" -t "$to/busybox/bin"
	for name in $("$bin/busybox" --list); do
		[[ $name == busybox ]] || ln -s busybox "$to/busybox/bin/$name"
	done
	mkdir "$to/busybox"/{etc,root}
	printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >"$to/busybox/etc/passwd"
	for name in "$to"/*; do install -d -m 1777 "$name/tmp"; done
}
