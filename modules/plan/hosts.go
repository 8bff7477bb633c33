package plan

import (
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// host is what is decided for one host.
type host struct {
	isNew    bool
	endpoint netip.Addr
	programs Programs
	converts bool
}

// Programs says what becomes of the programs that a host has.
type Programs int

// The fates of programs.
const (
	// Replace those that are not known to be the wanted ones.
	Replace Programs = iota
	// Upgrade is Replace for those whose version changes, and Keep for the others.
	Upgrade
	// Keep them at their versions, and replace only those that are known to be damaged.
	Keep
)

// Answers reports whether h answered the survey.
func (c Cluster) Answers(h *runtime.Host) bool { return c.Found.Host(h.Name).Seen }

// WasMember reports whether h answered, and was part of the cluster when the run began.
func (c Cluster) WasMember(h *runtime.Host) bool { return c.Found.IsMember(h.Name) }

// IsNew reports whether h answers, and has yet to be brought into the cluster.
func (c Cluster) IsNew(h *runtime.Host) bool { return c.hosts[h.Name].isNew }

// InService reports whether h does its work in the cluster, so that a restart there would be felt.
func (c Cluster) InService(h *runtime.Host) bool {
	return c.WasMember(h) && !c.IsNew(h) && !c.IsSeed(h)
}

// IsSeed reports whether kubeadm init has yet to complete on h.
func (c Cluster) IsSeed(h *runtime.Host) bool { return h.Name == c.Seed.Name }

// Founds reports whether the run starts a cluster.
func (c Cluster) Founds() bool { return c.Seed.Name != "" }

// ProgramsOn says what becomes of h's programs.
func (c Cluster) ProgramsOn(h *runtime.Host) Programs { return c.hosts[h.Name].programs }

// FirstEndpoint is what the API's domain is to mean on h until its balancer works.
func (c Cluster) FirstEndpoint(h config.Host) netip.Addr {
	if decided, ok := c.hosts[h.Name]; ok {
		return decided.endpoint
	}
	return c.Endpoint.Address
}

// Leaves reports whether the run deletes the host of that name.
func (c Cluster) Leaves(name string) bool {
	return slices.ContainsFunc(c.Leaving, func(h config.Host) bool { return h.Name == name })
}

// Staying returns the file's hosts with a role, or all, but for those that the run deletes.
func (c Cluster) Staying(role ...string) []config.Host {
	return slices.DeleteFunc(slices.Clone(c.Hosts), func(h config.Host) bool {
		lacksRole := len(role) > 0 && !slices.ContainsFunc(role, h.Has)
		return c.Leaves(h.Name) || lacksRole
	})
}

// placeHosts decides which hosts are new, and how each reaches the API. A member's programs have the given fate.
func (c *Cluster) placeHosts(ofMembers Programs) {
	via := c.Seed.Name
	if c.Live != nil {
		via = c.Live.Via
	}
	master, _ := c.HostNamed(via)
	c.hosts = map[string]host{}
	for _, h := range c.Hosts {
		decided := host{isNew: c.lacks(h)}
		decided.endpoint = c.firstEndpoint(h, decided.isNew, master)
		// What an inherited host is sent at all may be replaced.
		if c.Found.IsMember(h.Name) && !c.Found.Host(h.Name).Inherited {
			decided.programs = ofMembers
		}
		c.hosts[h.Name] = decided
	}
}

// lacks reports whether a host answers, and the cluster does not have it.
func (c Cluster) lacks(h config.Host) bool {
	found := c.Found.Host(h.Name)
	if !found.Seen || !c.Joins(h) {
		return found.Seen && found.Phase == ""
	}
	unregistered := h.Has(config.RoleKubernetes) && c.Live.Node(h.Name) == nil
	return !c.Found.IsMember(h.Name) || unregistered
}

// firstEndpoint is what works on h at once: for a member, what it has, and for a
// node that has yet to join, a running control plane.
func (c Cluster) firstEndpoint(h config.Host, isNew bool, master config.Host) netip.Addr {
	// kube-vip starts with the seed, and with any other control plane only after its join.
	reachesVIP := h.Name == c.Seed.Name || !h.Has(config.RoleControlPlane)
	switch has := c.Found.Host(h.Name).Endpoint; {
	case !h.Has(config.RoleKubernetes):
	case !isNew && has.IsValid():
		return has
	case !isNew, c.Endpoint.Mode == config.EndpointExternal:
	case c.Endpoint.Mode == config.EndpointKubeVIP && reachesVIP:
		return c.Endpoint.Address
	default:
		return master.InternalAddress
	}
	return c.FinalEndpoint(h)
}
