package export

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// upstream says where a maker publishes an item that [artifact.Needs] lists.
// In its texts, {version} is the item's without a leading v, {arch} is amd64 or
// arm64, and {name} is the last part of the item's name. Images need no row:
// their names say where they are.
type upstream struct {
	kind artifact.Kind
	// names are patterns for [path.Match].
	names []string

	url string
	// checksums is the publisher's checksum file, in which {url} stands for the
	// URL above. It is empty when there is none.
	checksums string
	// member is the item's path in the .tar.gz at url, if it is in one.
	member string

	// repo, in place of all the above, is a chart repository. Its index has the checksum.
	repo string
}

var upstreams = []upstream{
	{
		kind: artifact.KindProgram, names: []string{"kubeadm", "kubelet", "kubectl"},
		url:       "https://dl.k8s.io/release/v{version}/bin/linux/{arch}/{name}",
		checksums: "{url}.sha256",
	},
	{
		// The ordinary build needs a newer glibc than some supported hosts have.
		kind: artifact.KindProgram, names: []string{"containerd", "containerd-shim-runc-v2", "ctr"},
		url:       "https://github.com/containerd/containerd/releases/download/v{version}/containerd-static-{version}-linux-{arch}.tar.gz",
		checksums: "{url}.sha256sum",
		member:    "bin/{name}",
	},
	{
		kind: artifact.KindProgram, names: []string{"crictl"},
		url:       "https://github.com/kubernetes-sigs/cri-tools/releases/download/v{version}/crictl-v{version}-linux-{arch}.tar.gz",
		checksums: "{url}.sha256",
		member:    "crictl",
	},
	{
		kind: artifact.KindProgram, names: []string{"runc"},
		url:       "https://github.com/opencontainers/runc/releases/download/v{version}/runc.{arch}",
		checksums: "https://github.com/opencontainers/runc/releases/download/v{version}/runc.sha256sum",
	},
	{
		kind: artifact.KindProgram, names: []string{"cni/*"},
		url:       "https://github.com/containernetworking/plugins/releases/download/v{version}/cni-plugins-linux-{arch}-v{version}.tgz",
		checksums: "{url}.sha256",
		member:    "{name}",
	},
	{
		kind: artifact.KindProgram, names: []string{"etcd", "etcdctl", "etcdutl"},
		url:       "https://github.com/etcd-io/etcd/releases/download/v{version}/etcd-v{version}-linux-{arch}.tar.gz",
		checksums: "https://github.com/etcd-io/etcd/releases/download/v{version}/SHA256SUMS",
		member:    "etcd-v{version}-linux-{arch}/{name}",
	},
	{
		kind: artifact.KindProgram, names: []string{"helm"},
		url:       "https://get.helm.sh/helm-v{version}-linux-{arch}.tar.gz",
		checksums: "{url}.sha256sum",
		member:    "linux-{arch}/helm",
	},
	{
		kind: artifact.KindProgram, names: []string{"registry"},
		url:       "https://github.com/distribution/distribution/releases/download/v{version}/registry_{version}_linux_{arch}.tar.gz",
		checksums: "{url}.sha256",
		member:    "registry",
	},
	{
		kind: artifact.KindChart, names: []string{"metallb"},
		repo: "https://metallb.github.io/metallb",
	},
	{
		// This is calico.yaml and Typha, which kk takes out where it is off.
		kind: artifact.KindFile, names: []string{"calico"},
		url: "https://raw.githubusercontent.com/projectcalico/calico/v{version}/manifests/calico-typha.yaml",
	},
	{
		kind: artifact.KindFile, names: []string{"flannel"},
		url: "https://github.com/flannel-io/flannel/releases/download/v{version}/kube-flannel.yml",
	},
	{
		kind: artifact.KindChart, names: []string{"cilium"},
		repo: "https://helm.cilium.io",
	},
	{
		kind: artifact.KindFile, names: []string{"local-path-provisioner"},
		url: "https://raw.githubusercontent.com/rancher/local-path-provisioner/v{version}/deploy/local-path-storage.yaml",
	},
}

// Location is where an item is: at URL, or else in the chart repository Repo.
type Location struct {
	URL, Checksums, Member string
	Repo                   string
}

// Locate returns where an item's maker publishes it.
func Locate(item artifact.Item) (Location, error) {
	i := slices.IndexFunc(upstreams, func(u upstream) bool {
		return u.kind == item.Kind && slices.ContainsFunc(u.names, func(pattern string) bool {
			matched, _ := path.Match(pattern, item.Name)
			return matched
		})
	})
	if i < 0 {
		return Location{}, fmt.Errorf("kk does not know where %s is published", item)
	}
	u := upstreams[i]
	// etcd's version is its image's tag, which adds -0.
	version := strings.TrimSuffix(strings.TrimPrefix(item.Version, "v"), "-0")
	fill := strings.NewReplacer("{version}", version, "{arch}", item.Arch, "{name}", path.Base(item.Name)).Replace
	return Location{
		URL:       fill(u.url),
		Checksums: fill(strings.ReplaceAll(u.checksums, "{url}", u.url)),
		Member:    fill(u.member),
		Repo:      u.repo,
	}, nil
}
