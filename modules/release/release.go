// Package release knows what is particular to each release of Kubernetes: when
// its support ends, and what does not work with it.
package release

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// endOfLife holds the day on which each minor gets its last fix.
var endOfLife = map[int]string{
	31: "2025-11-11", 32: "2026-02-28", 33: "2026-06-28", 34: "2026-10-27",
	35: "2027-02-28", 36: "2027-06-28", 37: "2027-10-28",
}

// nftablesFixed holds, for the minors that have both kinds, the first patch whose
// kube-proxy survives a set that a newer nft has made (kubernetes#136786).
var nftablesFixed = map[int]int{33: 11, 34: 7, 35: 4}

// NFTablesIsSafe reports whether kube-proxy's nftables mode can share a host with other rules.
func NFTablesIsSafe(v config.Version) bool {
	if patch, listed := nftablesFixed[v.Minor()]; listed {
		return v.Patch() >= patch
	}
	return v.Minor() > 35
}

// Warnings says what those who run a release, with kube-proxy in that mode, should know.
// Each is a line, and then a remedy.
func Warnings(v config.Version, mode config.ProxyMode, now time.Time) []string {
	var all []string
	if end, known := endOfLife[v.Minor()]; known && now.Format(time.DateOnly) > end {
		all = append(all, fmt.Sprintf("Kubernetes 1.%d has had no security fixes since %s\n  Choose a later minor; kk upgrade takes a cluster there.", v.Minor(), end))
	}
	if mode == config.ProxyNFTables && !NFTablesIsSafe(v) {
		all = append(all, fmt.Sprintf("kube-proxy %s in nftables mode stops updating Services once a newer nft, such as Debian 13's, adds a set on its host\n"+
			"  Set kubernetes.proxyMode to iptables, or go to v1.33.11, v1.34.7, v1.35.4 or later.", v))
	}
	return all
}

// RemovedKubeletFlags lists the flags that kubeadm once wrote, and at which the release's kubelet exits.
func RemovedKubeletFlags(v config.Version) []string {
	if v.Minor() >= 35 {
		return []string{"pod-infra-container-image"}
	}
	return nil
}

// Check refuses a release that cannot run with this etcd, or with the file.
func Check(c *config.Cluster, v, etcd config.Version) error {
	var errs []error
	for _, arg := range c.Kubernetes.KubeletArgs {
		if slices.Contains(RemovedKubeletFlags(v), arg.Name) {
			errs = append(errs, refusal.Input("Take it out of kubernetes.kubeletArgs.", "the kubelet of %s has no flag %s", v, arg.Name))
		}
	}
	if !etcdkind.Of(c.Etcd).AsPods() || etcd.Major() != 3 {
		return errors.Join(errs...)
	}
	switch {
	case v.Minor() >= 36 && etcd.Minor() < 6:
		errs = append(errs, refusal.Input("Use an artifact with etcd 3.6 or later, and leave out --with-etcd=false.",
			"kubeadm %s gives etcd flags that only 3.6 and later have, and etcd would be %s", v, etcd))
	case v.Minor() <= 33 && etcd.Minor() > 6:
		errs = append(errs, refusal.Input("Use an artifact with etcd 3.5 or 3.6.",
			"kubeadm %s gives etcd flags that 3.7 has dropped, and etcd would be %s", v, etcd))
	}
	return errors.Join(errs...)
}
