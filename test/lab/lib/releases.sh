# shellcheck shell=bash
# The Kubernetes releases that the lab can assemble, and what goes with each.

DEFAULT_RELEASE=1.36
CNI_VERSION=1.3.0
HELM_VERSION=4.2.0

# A column names a folder of tools/, or else conda or debian for a package.
RELEASES='
1.31.4  conda           etcd-3.5 containerd-2.2 debian metallb-0.15
1.32.3  conda           etcd-3.5 containerd-2.2 debian metallb-0.15
1.33.4  conda           etcd-3.5 containerd-2.2 debian metallb-0.15
1.34.3  conda           etcd-3.6 containerd-2.2 debian metallb-0.15
1.35.12 kubernetes-1.35 etcd-3.6 containerd-2.3 runc   metallb-0.16
1.36.8  kubernetes-1.36 etcd-3.6 containerd-2.3 runc   metallb-0.16
1.37.3  kubernetes-1.37 etcd-3.7 containerd-2.3 runc   metallb-0.16'

# release VERSION prints the row of a release such as 1.35.12, or of a minor.
release() {
	local version tools known=''
	while read -r version tools; do
		[[ $version ]] || continue
		if [[ $1 == "$version" || $1 == "${version%.*}" ]]; then
			echo "$version $tools"
			return
		fi
		known+=" v$version"
	done <<<"$RELEASES"
	die "the lab cannot build Kubernetes 'v$1'; give a minor such as v$DEFAULT_RELEASE, or one of:$known"
}
