package metallb

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// layout is what the choice of a pool depends on.
type layout struct {
	// nodes are in the file's order, and then those that only the cluster has.
	nodes []node
	mode  config.ProxyMode
	// reserved are the addresses that no pool may cover, besides the nodes'.
	reserved []reserved
	// api is invalid when only DNS knows it.
	api netip.Addr
}

type node struct {
	name string
	// hostname is the node's label kubernetes.io/hostname.
	hostname     string
	addresses    []netip.Addr
	controlPlane bool
	// subnet is invalid for a node that kk has not logged in to.
	subnet netip.Prefix
}

func (n node) ipv4() netip.Addr {
	if i := slices.IndexFunc(n.addresses, netip.Addr.Is4); i >= 0 {
		return n.addresses[i]
	}
	return netip.Addr{}
}

type reserved struct {
	what string
	config.AddressRange
}

// origin is where a pool comes from.
type origin int

const (
	chosen origin = iota
	given
	kept
)

type pool struct {
	ranges []config.AddressRange
	origin origin
	reason string
	// owner is the node whose own address is in the pool, or nil.
	owner *node
}

func (p pool) addresses() []string {
	texts := make([]string, len(p.ranges))
	for i, r := range p.ranges {
		texts[i] = r.String()
	}
	return texts
}

func (p pool) String() string { return strings.Join(p.addresses(), ", ") }

// ownersAddresses are those of the owner's addresses that are in the pool.
func (p pool) ownersAddresses() []netip.Addr {
	return slices.DeleteFunc(slices.Clone(p.owner.addresses), func(a netip.Addr) bool { return !slices.Contains(p.ranges, single(a)) })
}

func single(a netip.Addr) config.AddressRange { return config.AddressRange{From: a, To: a} }

const examples = "Give free addresses of the nodes' subnet, as in one of these:\n" +
	"    loadBalancer: {addresses: [203.0.113.240-203.0.113.250]}\n" +
	"    loadBalancer: {addresses: [203.0.113.64/28]}"

// pool returns the one that the file gives, else the one that the cluster has,
// else a new one; and refuses it if it is not safe.
func (l layout) pool(inFile, inCluster []config.AddressRange) (p pool, err error) {
	switch {
	case len(inFile) > 0:
		p = pool{ranges: inFile, origin: given, reason: "loadBalancer.addresses gives it"}
	case len(inCluster) > 0:
		p = pool{ranges: inCluster, origin: kept, reason: "the cluster has it from an earlier run"}
	default:
		if p, err = l.choose(); err != nil {
			return pool{}, err
		}
	}
	for _, r := range p.ranges {
		owner, danger := l.inspect(r)
		if danger == "" && owner != nil && p.owner != nil && owner != p.owner {
			danger = fmt.Sprintf("is the address of %s, and only one node, here %s, can lend its own", owner.name, p.owner.name)
		}
		if danger != "" {
			return pool{}, p.refuse(r, danger)
		}
		if owner != nil {
			p.owner = owner
		}
	}
	return p, nil
}

func (l layout) choose() (pool, error) {
	masters := slices.DeleteFunc(slices.Clone(l.nodes), func(n node) bool { return !n.controlPlane })
	var from node
	var wide bool
	var reason string
	switch ipvs := l.mode == config.ProxyIPVS; {
	case len(l.nodes) == 0:
	case len(l.nodes) == 1:
		from, reason = l.nodes[0], "it is the address of the only node"
	case len(masters) == 1 && !ipvs:
		from, reason = masters[0], "it is the address of the only control plane"
	case len(masters) > 1:
		from, wide, reason = l.nodes[0], true, "with several control planes, the address must be able to move"
	case ipvs:
		from, wide, reason = l.nodes[0], true, "IPVS binds the pool on every node, so a node's own address would cut that node off"
	}
	if !from.ipv4().IsValid() {
		return pool{}, refusal.New(examples, "kk cannot choose a pool; it read %s", l)
	}
	r := single(from.ipv4())
	if wide {
		first, last := r.From.As4(), r.From.As4()
		first[3], last[3] = 240, 250
		r = config.AddressRange{From: netip.AddrFrom4(first), To: netip.AddrFrom4(last)}
	}
	return pool{ranges: []config.AddressRange{r}, origin: chosen, reason: reason}, nil
}

func (l layout) String() string {
	text := "kube-proxy mode " + string(l.mode) + " and " + count(len(l.nodes), "node")
	for _, n := range l.nodes {
		role := "worker"
		if n.controlPlane {
			role = "control plane"
		}
		text += fmt.Sprintf("\n    %s, %s, %v", n.name, role, n.addresses)
	}
	return text
}

// inspect returns the node whose own address r is, or what is wrong with r.
func (l layout) inspect(r config.AddressRange) (owner *node, danger string) {
	for i, n := range l.nodes {
		switch at := slices.IndexFunc(n.addresses, r.Contains); {
		case at < 0:
		case r.From != r.To:
			return nil, fmt.Sprintf("covers %s, the address of %s", n.addresses[at], n.name)
		case l.mode == config.ProxyIPVS && len(l.nodes) > 1:
			return nil, fmt.Sprintf("is the address of %s, and IPVS would bind it on every node and cut %[1]s off", n.name)
		default:
			owner = &l.nodes[i]
		}
	}
	if owner == nil && r.Contains(l.api) {
		return nil, "covers the API's address " + l.api.String()
	}
	if i := slices.IndexFunc(l.reserved, func(x reserved) bool { return r.Overlaps(x.AddressRange) }); i >= 0 {
		return nil, fmt.Sprintf("overlaps %s, %s", l.reserved[i].what, l.reserved[i].AddressRange)
	}
	return owner, ""
}

// isGuess reports whether kk chose addresses that something else may have.
func (p pool) isGuess() bool { return p.origin == chosen && p.owner == nil }

// checkSubnets refuses a guess that some node cannot answer for.
func (l layout) checkSubnets(p pool) error {
	r := p.ranges[0]
	for _, n := range l.nodes {
		if n.subnet.IsValid() && (!n.subnet.Contains(r.From) || !n.subnet.Contains(r.To)) {
			return p.refuse(r, fmt.Sprintf("is outside %s, the subnet of %s", n.subnet, n.name))
		}
	}
	return nil
}

func (p pool) refuse(r config.AddressRange, danger string) error {
	switch p.origin {
	case given:
		return refusal.Input("Give other addresses, which nothing else uses.", "loadBalancer.addresses: %s %s", r, danger)
	case kept:
		return refusal.New("Services get new addresses when the pool changes. "+examples, "MetalLB's pool is not safe any more: %s %s", r, danger)
	}
	return refusal.New(examples, "the pool that kk would choose, %s, %s", r, danger)
}
