package plan

import (
	"cmp"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/release"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// record returns that of the first control plane on which kubeadm has run.
func (c Cluster) record() survey.Record {
	for _, h := range c.HostsWith(config.RoleControlPlane) {
		host := c.Found.Host(h.Name)
		initializing := host.Phase == survey.Initializing && !host.Wiped
		if c.Found.IsMember(h.Name) || initializing {
			return host.Record
		}
	}
	return survey.Record{}
}

// inherit keeps what a cluster keeps once it has had it.
func (c *Cluster) inherit() {
	record := c.record()
	c.Hardened, c.Storage.Local = c.Hardened || record.Hardened || c.IsCIS(), c.Storage.Local || record.Volumes != ""
}

// running returns the cluster's release of Kubernetes, or "" if there is no cluster.
func (c Cluster) running() string {
	if c.Live != nil {
		return c.Live.Version
	}
	return c.record().Versions.Kubernetes
}

// chooseVersions takes the cluster's release, else the file's, else the catalog's own.
func (c *Cluster) chooseVersions(catalog Catalog) error {
	running, recorded := c.running(), c.record().Versions
	offered, err := catalog.Versions(cmp.Or(running, c.Kubernetes.Version))
	if err != nil && c.Foreign {
		// What kk deploys does not depend on the Kubernetes release.
		offered, err = catalog.Versions("")
	}
	switch {
	case c.record().Inherited && recorded.Kubernetes == running && (err == nil || c.SameNodes() || c.Live == nil):
		c.setVersions(c.completed(recorded, c.asOwnNodesHave(offered)))
	case running != "" && recorded.Kubernetes == running && !c.record().Inherited:
		c.setVersions(keepRunning(recorded, offered))
	case err != nil:
		return err
	default:
		c.setVersions(offered)
	}
	return nil
}

func (c *Cluster) setVersions(v artifact.Versions) {
	c.Versions = v
	c.ProxyMode = c.proxyMode()
	c.remark(report.Debug, "versions: %+v; kube-proxy mode: %s", c.Versions, c.ProxyMode)
}

// keepRunning keeps the versions of all that runs in the cluster. The programs
// of a host that joins now may be those on offer.
func keepRunning(running, offered artifact.Versions) artifact.Versions {
	running.Containerd = cmp.Or(offered.Containerd, running.Containerd)
	running.Runc = cmp.Or(offered.Runc, running.Runc)
	running.CNI = cmp.Or(offered.CNI, running.CNI)
	running.Helm = cmp.Or(offered.Helm, running.Helm)
	// A record that was written anew in an adopted cluster may lack these.
	running.Pause, running.CoreDNS = cmp.Or(running.Pause, offered.Pause), cmp.Or(running.CoreDNS, offered.CoreDNS)
	running.NodeCache, running.MetalLB = cmp.Or(running.NodeCache, offered.NodeCache), cmp.Or(running.MetalLB, offered.MetalLB)
	// An artifact of the first release has none, and the run then does without.
	running.Crictl = offered.Crictl
	return running
}

// warnOfRelease says what is amiss with the release that the cluster will run.
func (c *Cluster) warnOfRelease(v artifact.Versions, now time.Time) {
	mode := c.ProxyMode
	if c.Kubernetes.DisableKubeProxy {
		mode = ""
	}
	kubernetes, _ := cluster.Release(v.Kubernetes) // a catalog offers only valid ones
	for _, text := range release.Warnings(kubernetes, mode, now) {
		c.remark(report.Warning, "%s", text)
	}
}

// checkRelease refuses versions that cannot run with each other, or with the file.
func (c Cluster) checkRelease(v artifact.Versions) error {
	kubernetes, _ := cluster.Release(v.Kubernetes)
	etcd, _ := cluster.Release(v.Etcd) // one that cannot be read is not judged
	return release.Check(&c.Cluster, kubernetes, etcd)
}

// KubernetesRelease returns the Kubernetes release of this run.
func (c Cluster) KubernetesRelease() config.Version {
	v, _ := config.ParseVersion(c.Versions.Kubernetes) // a catalog offers only valid ones
	return v
}

// Minor returns the 34 of v1.34.3.
func (c Cluster) Minor() int { return c.KubernetesRelease().Minor() }

// DeprecatesCgroupV1 reports whether the kubelet must be told to accept cgroup v1.
func (c Cluster) DeprecatesCgroupV1() bool { return c.Minor() >= 35 }

func (c Cluster) proxyMode() config.ProxyMode {
	var raw struct{ Mode config.ProxyMode }
	_ = c.Kubernetes.KubeProxyConfiguration.Decode(&raw) // kubeadm reports a mode that is not text
	if stated := cmp.Or(raw.Mode, c.Kubernetes.ProxyMode); stated != "" {
		return stated
	}
	if c.Live != nil {
		return cmp.Or(c.Live.ProxyMode, config.ProxyIPTables)
	}
	oldKernels := c.those(func(h config.Host, found survey.Host) bool {
		return h.Has(config.RoleKubernetes) && found.Seen && !cluster.KernelAtLeast(found.Facts.Kernel, 5, 13)
	})
	if oldKernels != "" || !release.NFTablesIsSafe(c.KubernetesRelease()) {
		return config.ProxyIPTables
	}
	return config.ProxyNFTables
}
