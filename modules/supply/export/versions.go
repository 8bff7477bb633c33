package export

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// defaults are the versions that do not depend on the Kubernetes release.
var defaults = artifact.Versions{
	Containerd: "v2.3.4",
	Runc:       "v1.4.3",
	CNI:        "v1.9.1",
	Helm:       "v4.2.4",
	NodeCache:  "1.26.8",
	MetalLB:    "0.16.1",
	Registry:   "v3.1.1",
	Calico:     artifact.DefaultCalico,
	Flannel:    artifact.DefaultFlannel,
	Cilium:     artifact.DefaultCilium,
	LocalPath:  artifact.DefaultLocalPath,
}

// minorSet is what goes with one minor of Kubernetes.
type minorSet struct {
	minor int
	// patch is for an upgrade that passes through the minor. A first release will
	// not do: kubeadm 1.35.0 fails on a kubeadm-flags.env that has no flags left.
	patch int
	// pause and coreDNS are kubeadm's. etcd is kubeadm's line, at a patch from
	// which etcd allows the upgrade to the next.
	pause, coreDNS, etcd string
}

func (m minorSet) current() config.Version {
	release, _ := config.ParseVersion(fmt.Sprintf("v1.%d.%d", m.minor, m.patch)) // three numbers always parse
	return release
}

var minors = []minorSet{
	{31, 14, "3.10", "v1.11.3", "3.5.32-0"},
	{32, 13, "3.10", "v1.11.3", "3.5.32-0"},
	{33, 13, "3.10", "v1.12.0", "3.5.32-0"},
	{34, 13, "3.10.1", "v1.12.1", "3.6.11-0"},
	{35, 12, "3.10.1", "v1.13.1", "3.6.11-0"},
	{36, 8, "3.10.2", "v1.14.2", "3.6.11-0"},
	{37, 3, "3.10.2", "v1.14.6", "3.7.0-0"},
}

// DefaultVersions returns what goes with a Kubernetes release. A minor newer
// than kk knows gets the newest known set, and a warning.
func DefaultVersions(kubernetes string, warn func(string)) (artifact.Versions, error) {
	release, err := config.ParseVersion(cmp.Or(kubernetes, config.DefaultKubernetesVersion))
	if err != nil {
		return artifact.Versions{}, err
	}
	first, last := minors[0].minor, minors[len(minors)-1].minor
	if release.Major() != 1 || release.Minor() < first {
		return artifact.Versions{}, fmt.Errorf("kk does not install Kubernetes %s\n  Choose v1.%d.0 or a later v1 release.", release, first)
	}
	if release.Minor() > last {
		warn(fmt.Sprintf("Kubernetes %s is newer than this kk knows; it gets the etcd, CoreDNS and pause of 1.%d", release, last))
	}
	m, v := minors[min(release.Minor(), last)-first], defaults
	v.Kubernetes, v.Pause, v.CoreDNS, v.Etcd = release.String(), m.pause, m.coreDNS, m.etcd
	v.Crictl = fmt.Sprintf("v1.%d.0", m.minor)
	return v, nil
}

// withCurrentPatches adds a release of each known minor that releases lacks.
func withCurrentPatches(releases []config.Version) []config.Version {
	all := slices.Clone(releases)
	for _, m := range minors {
		if !slices.ContainsFunc(releases, func(r config.Version) bool { return r.Minor() == m.minor }) {
			all = append(all, m.current())
		}
	}
	return all
}

// warnOfFirstReleases looks for a .0 that an upgrade with these versions would pass through.
func warnOfFirstReleases(sets []artifact.Versions, warn func(string)) {
	newest := map[int]config.Version{}
	for _, v := range sets {
		if release, err := config.ParseVersion(v.Kubernetes); err == nil && release.Compare(newest[release.Minor()]) > 0 {
			newest[release.Minor()] = release
		}
	}
	for _, m := range minors {
		release, held := newest[m.minor]
		_, leadsOn := newest[m.minor+1]
		if held && leadsOn && release.Patch() == 0 {
			warn(fmt.Sprintf("an upgrade to 1.%d would pass through %s, and a first release lacks fixes to kubeadm's upgrade; export %s for that hop", m.minor+1, release, m.current()))
		}
	}
}
