package adoption

import (
	"cmp"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Shared returns what the records of all hosts have in common, read off the cluster. Of versions that it cannot
// tell, kk's own cluster takes those offered, if they are of its release.
func (e Evidence) Shared(spec cluster.Spec, offered artifact.Versions) survey.Record {
	r := survey.Record{Cluster: spec.Name, Adopted: spec.Origin != nil, Network: spec.PodNetwork().Name}
	planes := e.controlPlanes()
	if len(planes) == 0 {
		return r
	}
	first, v := planes[0], &r.Versions
	if release := tagOf(first.Pod(apiServer).Image); offered.Kubernetes == release && first.HasKKLayout {
		*v = offered
	} else {
		v.Kubernetes = release
	}
	if members := e.etcdHosts(); len(members) > 0 {
		v.Etcd = members[0].Etcd + "-0"
	} else if tag := tagOf(first.Pod("etcd").Image); tag != "" {
		v.Etcd = strings.TrimPrefix(tag, "v")
	}
	if first.HasKKLayout {
		e.readOwn(&r, spec)
	}
	return r
}

// readOwn adds what a record says of the parts that kk has installed.
func (e Evidence) readOwn(r *survey.Record, spec cluster.Spec) {
	first, v := e.controlPlanes()[0], &r.Versions
	running := func(version *string, workload string) {
		if w := e.workload(workload); w != nil && len(w.Containers()) > 0 {
			*version = tagOf(w.Containers()[0].Image)
		}
	}
	running(&v.CoreDNS, "coredns")
	running(&v.NodeCache, "nodelocaldns")
	running(&v.MetalLB, "metallb-controller")
	running(&v.Calico, "calico-node")
	running(&v.Flannel, "kube-flannel-ds")
	running(&v.Cilium, "cilium")
	running(&v.LocalPath, "local-path-provisioner")
	v.MetalLB, v.Cilium = strings.TrimPrefix(v.MetalLB, "v"), strings.TrimPrefix(v.Cilium, "v")
	v.KubeVIP = cmp.Or(tagOf(first.Pod("kube-vip").Image), v.KubeVIP)
	for _, h := range e.Hosts {
		v.HAProxy = cmp.Or(tagOf(h.Pod("haproxy").Image), v.HAProxy)
	}
	v.Pause = cmp.Or(first.pause(), v.Pause)
	r.Hardened = spec.Origin == nil && first.Pod(controllerManager).flag("terminated-pod-gc-threshold") == "50" && first.Pod(apiServer).flag("profiling") == "false"
	if e.workload("local-path-provisioner") != nil && spec.Origin == nil {
		r.Volumes = spec.Storage.OpenEBS.BasePath
	}
}

// Record returns h's, given what all have in common.
func (h *Host) Record(shared survey.Record) survey.Record {
	r, isNode := shared, h.Has(config.RoleKubernetes)
	r.Phase, r.RanKubeadm, r.Upgrading, r.Inherited = survey.Joined, isNode, "", !h.HasKKLayout
	isKKs := strings.HasPrefix(h.RuntimeConfig, "# Written by kk")
	r.InheritedRuntime = isNode && r.Adopted && !isKKs && h.RuntimeDefaults != "" && h.KeepsRuntime() == ""
	if r.Inherited {
		r.Versions = artifact.Versions{Kubernetes: shared.Versions.Kubernetes, Etcd: shared.Versions.Etcd}
	}
	if h.Etcd != "" {
		r.Versions.Etcd = h.Etcd + "-0"
	}
	if isKKs || r.InheritedRuntime {
		r.Versions.Containerd, r.Versions.Runc = h.Containerd, h.Runc
	}
	if !r.Inherited {
		r.Versions.Pause, r.Versions.HAProxy = cmp.Or(h.pause(), r.Versions.Pause), cmp.Or(tagOf(h.Pod("haproxy").Image), r.Versions.HAProxy)
	}
	if !h.Has(config.RoleControlPlane) {
		r.Versions.Kubernetes = cmp.Or(h.Kubelet, r.Versions.Kubernetes)
	}
	return r
}

// pause returns the tag of the sandbox's image, or "".
func (h *Host) pause() (tag string) {
	for _, s := range runtimeSettings(h.RuntimeConfig) {
		if s.name() == "sandbox" {
			tag = tagOf(s.value)
		}
	}
	return tag
}
