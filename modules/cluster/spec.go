// Package cluster holds what follows from the Cluster file alone, and the words
// that all modules share.
package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/services/podnet"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Spec is the Cluster file. It is passed by value, so that no module can change another's.
type Spec struct {
	config.Cluster
	// Origin is nil unless another tool has built the cluster. Its settings then stand where the file is silent.
	Origin *origin.Origin
	// Waiting are the file's edits that nodes get only with kk's own units and files.
	Waiting []origin.Difference
}

// EtcdKind returns how the cluster has its etcd.
func (s Spec) EtcdKind() etcdkind.Kind { return etcdkind.Of(s.Etcd) }

// ManagesEtcd reports whether kk starts, upgrades and backs up etcd.
func (s Spec) ManagesEtcd() bool { return etcdkind.IsManaged(s.EtcdKind()) }

// RunsEtcd reports whether h is to be a member of etcd, under systemd or kubeadm.
func (s Spec) RunsEtcd(h config.Host) bool { return s.ManagesEtcd() && h.Has(s.EtcdKind().Role()) }

// EtcdPeerURL is where the other members reach h's.
func (s Spec) EtcdPeerURL(h config.Host) string {
	return etcdkind.URL(h.InternalAddress, s.Etcd.PeerPort)
}

// EtcdClientURL is where clients reach h's member.
func (s Spec) EtcdClientURL(h config.Host) string {
	return etcdkind.URL(h.InternalAddress, s.Etcd.Port)
}

// HoldsState reports whether h is to run a control plane or etcd.
func (s Spec) HoldsState(h config.Host) bool { return h.Has(config.RoleControlPlane) || s.RunsEtcd(h) }

// Joins reports whether h is to be a member of the cluster: a node, or a host of etcd.
func (s Spec) Joins(h config.Host) bool { return h.Has(config.RoleKubernetes) || s.RunsEtcd(h) }

// PodNetwork describes the file's pod network.
func (s Spec) PodNetwork() podnet.Network { return podnet.Of(s.Network) }

// HostNamed returns the file's host of that name, if it has one.
func (s Spec) HostNamed(name string) (config.Host, bool) {
	if i := slices.IndexFunc(s.Hosts, func(h config.Host) bool { return h.Name == name }); i >= 0 {
		return s.Hosts[i], true
	}
	return config.Host{Name: name}, false
}

// Components are the static pods of every control plane.
var Components = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// StaticPods names those that h is to run, each after all that it needs.
func (s Spec) StaticPods(h config.Host) (names []string) {
	isControlPlane := h.Has(config.RoleControlPlane)
	if isControlPlane && s.EtcdKind().AsPods() {
		names = append(names, "etcd")
	}
	if isControlPlane {
		names = append(names, Components...)
	}
	switch mode := s.Endpoint.Mode; {
	case mode == config.EndpointKubeVIP && isControlPlane:
		names = append(names, "kube-vip")
	case mode == config.EndpointHAProxy && !isControlPlane && h.Has(config.RoleKubernetes):
		names = append(names, "haproxy")
	}
	return names
}

// KubeletDir is where the kubelets keep their pods' volumes.
func (s Spec) KubeletDir() string {
	return cmp.Or(Flag(s.Kubernetes.KubeletArgs, "root-dir"), "/var/lib/kubelet")
}

// Flag returns the value that arguments give a flag, or "". As on a command line, the last wins.
func Flag(args []config.Arg, name string) string { return origin.ValueOf(args, name) }

// EtcdFlag returns the value that etcd.extraArgs give a flag such as wal-dir, or "".
func EtcdFlag(e config.Etcd, name string) (value string) {
	for _, v := range e.ExtraArgs {
		if v.Name == "ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")) {
			value = v.Value
		}
	}
	return value
}

// IsCIS reports whether the file has profile: cis.
func (s Spec) IsCIS() bool { return s.Kubernetes.Profile == config.ProfileCIS }

// EncryptionFlag names the API server's keys for Secrets, and EncryptionPath is the file of those that kk makes.
const EncryptionFlag, EncryptionPath = "encryption-provider-config", "/etc/kubernetes/kubekeel-keys/encryption.yaml"

// SELinuxPatches is the folder of kubeadm's patches that let a control plane's pods read the host's files.
const SELinuxPatches = "/etc/kubernetes/kubekeel-selinux"

// KeepsSELinux reports whether SELinux is to stay on, and to confine the pods.
func (s Spec) KeepsSELinux() bool { return s.System.SELinux == config.SELinuxEnforcing }

// Patches returns the folder of patches that h's kubeadm is to apply, or "".
func (s Spec) Patches(h config.Host) string {
	if s.KeepsSELinux() && h.Has(config.RoleControlPlane) {
		return SELinuxPatches
	}
	return ""
}
