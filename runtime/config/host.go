package config

import (
	"net/netip"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// The built-in roles. A file may name others.
const (
	RoleControlPlane = "control-plane"
	RoleWorker       = "worker"
	RoleEtcd         = "etcd"
	RoleRegistry     = "registry"
	// RoleKubernetes is never listed: every control-plane host and worker has it.
	RoleKubernetes = "k8s"
)

// Host is one machine, with the defaults of spec.ssh merged in.
type Host struct {
	Name string
	// Address is where SSH connects: an address, a DNS name or a name from ~/.ssh/config.
	Address string
	// InternalAddress is zero only under [Options.HostsOnly], when Address is a name.
	InternalAddress     netip.Addr
	InternalAddressIPv6 netip.Addr
	// Port and User are zero when the file is silent, so that ~/.ssh/config can decide.
	Port     int
	User     string
	Password secret.Value
	// SudoPassword defaults to Password.
	SudoPassword   secret.Value
	PrivateKey     secret.Value
	Passphrase     secret.Value
	PrivateKeyPath string
	Jump           string
	HostKey        string
	// HostKeyPolicy is accept-new, strict or off.
	HostKeyPolicy string
	Timeout       time.Duration
	// Arch is amd64, arm64, or empty to detect it.
	Arch   string
	Labels map[string]string
	Taints []Taint
	// Roles are sorted.
	Roles []string
}

// Has reports whether the host has role. It takes master for control-plane.
func (h Host) Has(role string) bool {
	if role == RoleKubernetes && (h.Has(RoleControlPlane) || h.Has(RoleWorker)) {
		return true
	}
	return slices.Contains(h.Roles, canonicalRole(role))
}

func canonicalRole(role string) string {
	if role == "master" {
		return RoleControlPlane
	}
	return role
}

// Taint is a node taint.
type Taint struct {
	Key, Value, Effect string
}

// String returns the taint as kubectl takes it: key[=value]:effect.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}
