// Package etcdkind describes the three ways in which a cluster can have its etcd.
// Other modules ask a [Kind], and only store, show or pass on the file's etcd.type.
package etcdkind

import (
	"net/netip"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Kind is one of those ways.
type Kind interface {
	// AsService says that kk runs the members under systemd, and AsPods that
	// kubeadm runs one on each control plane. With neither, etcd is the user's.
	AsService() bool
	AsPods() bool
	// Role is that of the hosts that have etcdctl, and the members if kk runs any.
	Role() string
	// Name returns the name of h's member.
	Name(h config.Host) string
	// ForAPIServer returns how a control plane reaches the members at these URLs,
	// with paths on that host. It is nil if kubeadm sees to that.
	ForAPIServer(members []string) *config.ExternalEtcd
	// ForCtl returns how etcdctl on h reaches etcd: through h's own member, if it has one.
	ForCtl(h config.Host) config.ExternalEtcd
	// Files returns the paths on the hosts of Role.
	Files(h config.Host) Files
	// Check refuses settings that the kind cannot have.
	Check() error
}

// Files are those of a member. An etcd of the user's has none.
type Files struct{ CA, CAKey, PeerCertificate string }

// Of returns the kind that the file chooses.
func Of(e config.Etcd) Kind {
	switch e.Type {
	case config.EtcdKubeadm:
		return pods{e}
	case config.EtcdExternal:
		return external{e.External}
	}
	return service{e}
}

// IsManaged reports whether kk starts, upgrades and backs up the members.
func IsManaged(k Kind) bool { return k.AsService() || k.AsPods() }

// URL returns that of a member.
func URL(address netip.Addr, port int) string {
	return "https://" + netip.AddrPortFrom(address, uint16(port)).String()
}

func own(e config.Etcd) []string {
	return []string{URL(netip.AddrFrom4([4]byte{127, 0, 0, 1}), e.Port)}
}
