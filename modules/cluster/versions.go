package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/release"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// settle chooses what the file leaves open.
func (s *State) settle(ctx context.Context, rt *runtime.Runtime, expect Expect) (err error) {
	record := s.clusterRecord(rt)
	s.Hardened = s.Hardened || record.Hardened
	s.Storage.Local = s.Storage.Local || record.Volumes != ""
	running := record.Versions.Kubernetes
	if s.Live != nil {
		running = s.Live.Version
	}
	if expect != AnyKubeadm {
		if err := errors.Join(s.refuseChanges(running, expect), s.refuseNewNetwork(record)); err != nil {
			return err
		}
	}
	if s.Supplier == nil || expect == Upgradable {
		s.Versions = record.Versions
		s.ProxyMode = s.proxyMode(rt)
		return nil
	}
	offered, err := s.Supplier.Versions(cmp.Or(running, s.Kubernetes.Version))
	if err != nil && s.Foreign {
		// What kk deploys does not depend on the Kubernetes release.
		offered, err = s.Supplier.Versions("")
	}
	switch {
	case running != "" && record.Versions.Kubernetes == running:
		s.Versions = keepRunning(record.Versions, offered)
	case err != nil:
		return err
	default:
		s.Versions = offered
	}
	s.ProxyMode = s.proxyMode(rt)
	report.Debugf(ctx, "versions: %+v; kube-proxy mode: %s", s.Versions, s.ProxyMode)
	if expect == AnyKubeadm {
		return nil
	}
	s.WarnOfRelease(ctx, s.Versions)
	return s.CheckRelease(s.Versions)
}

// WarnOfRelease says what is amiss with the release that the cluster will run.
func (s *State) WarnOfRelease(ctx context.Context, v artifact.Versions) {
	mode := s.ProxyMode
	if s.Kubernetes.DisableKubeProxy {
		mode = ""
	}
	kubernetes, _ := Release(v.Kubernetes) // a supplier offers only valid ones
	for _, text := range release.Warnings(kubernetes, mode, time.Now()) {
		report.Warnf(ctx, "%s", text)
	}
}

// CheckRelease refuses versions that cannot run with each other, or with the file.
func (s *State) CheckRelease(v artifact.Versions) error {
	kubernetes, _ := Release(v.Kubernetes)
	etcd, _ := Release(v.Etcd) // one that cannot be read is not judged
	return release.Check(s.Cluster, kubernetes, etcd)
}

// clusterRecord returns the record of the first control plane on which kubeadm has run.
func (s *State) clusterRecord(rt *runtime.Runtime) Record {
	for _, h := range rt.Role(config.RoleControlPlane) {
		if host := s.Host(h); s.IsMember(h) || host.Phase == Initializing && !host.wiped {
			return host.Record
		}
	}
	return Record{}
}

func (s *State) refuseChanges(running string, expect Expect) error {
	if wanted := s.Kubernetes.Version; wanted != "" && running != "" && wanted != running && expect != Upgradable {
		return refusal.Input(fmt.Sprintf("Run kk upgrade to change it, or set kubernetes.version to %s.", running),
			"the cluster runs Kubernetes %s, and the file says %s", running, wanted)
	}
	if s.Live == nil {
		return nil
	}
	return s.refuseFixedChanges()
}

// keepRunning keeps the versions of all that runs in the cluster. The programs
// of a host that joins now may be those on offer.
func keepRunning(running, offered artifact.Versions) artifact.Versions {
	running.Containerd = cmp.Or(offered.Containerd, running.Containerd)
	running.Runc = cmp.Or(offered.Runc, running.Runc)
	running.CNI = cmp.Or(offered.CNI, running.CNI)
	running.Helm = cmp.Or(offered.Helm, running.Helm)
	return running
}

// KubernetesRelease returns the Kubernetes release of this run.
func (s *State) KubernetesRelease() config.Version {
	v, _ := config.ParseVersion(s.Versions.Kubernetes) // a supplier offers only valid ones
	return v
}

// Minor returns the 34 of v1.34.3.
func (s *State) Minor() int { return s.KubernetesRelease().Minor() }

// DeprecatesCgroupV1 reports whether the kubelet must be told to accept cgroup v1.
func (s *State) DeprecatesCgroupV1() bool { return s.Minor() >= 35 }

func (s *State) proxyMode(rt *runtime.Runtime) config.ProxyMode {
	var raw struct{ Mode config.ProxyMode }
	_ = s.Kubernetes.KubeProxyConfiguration.Decode(&raw) // kubeadm reports a mode that is not text
	if stated := cmp.Or(raw.Mode, s.Kubernetes.ProxyMode); stated != "" {
		return stated
	}
	if s.Live != nil {
		return cmp.Or(s.Live.ProxyMode, config.ProxyIPTables)
	}
	old := slices.ContainsFunc(rt.Role(config.RoleKubernetes), func(h *runtime.Host) bool {
		return s.Host(h).Seen && !KernelAtLeast(h.Facts.Kernel, 5, 13)
	})
	if old || !release.NFTablesIsSafe(s.KubernetesRelease()) {
		return config.ProxyIPTables
	}
	return config.ProxyNFTables
}

// KernelAtLeast compares a kernel release such as 6.1.0-28-amd64.
func KernelAtLeast(kernel string, major, minor int) bool {
	var a, b int
	_, _ = fmt.Sscanf(kernel, "%d.%d", &a, &b) // what cannot be read counts as old
	return a > major || a == major && b >= minor
}

// Release reads a version, or an image tag such as 3.6.5-0.
func Release(text string) (config.Version, error) {
	text, _, _ = strings.Cut(text, "-")
	return config.ParseVersion(text)
}

// Newer reports whether a is a later release than b. What cannot be read is not.
func Newer(a, b string) bool {
	first, errA := Release(a)
	second, errB := Release(b)
	return errA == nil && errB == nil && first.Compare(second) > 0
}
