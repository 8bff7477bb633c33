package preflight

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// placed reports whether the host has the address that the file gives it.
func (h *subject) placed() bool { return h.linkOf(h.InternalAddress) != "" }

func checkAddress(_ scene, h *subject, f *findings) {
	if !slices.Contains(h.commands, "ip") {
		return
	}
	for _, wanted := range []netip.Addr{h.InternalAddress, h.InternalAddressIPv6} {
		if !wanted.IsValid() || h.linkOf(wanted) != "" {
			continue
		}
		var have []string
		for _, a := range h.addresses {
			if a.Addr().Is4() == wanted.Is4() && a.Addr().IsGlobalUnicast() {
				have = append(have, fmt.Sprintf("%s (%s)", a.Addr(), a.link))
			}
		}
		f.fail(either(have == nil, "Give the host that address.", "Set internalAddress to one that it has: "+some(have)+"."), "the internal address %s is not on this host", wanted)
	}
}

// onLink reports whether the host reaches an address without a router.
func (p probe) onLink(addr netip.Addr) bool {
	return slices.ContainsFunc(p.routes, func(r route) bool { return r.direct && r.to.Contains(addr) })
}

// defaultLike is the longest prefix that only stands in for a default route, as a VPN's 0.0.0.0/1 does.
const defaultLike = 7

func checkRoutes(s scene, h *subject, f *findings) {
	if !h.isNode() || !h.placed() {
		return
	}
	// In IPVS mode the Services' addresses are the host's own.
	if services := s.ServiceNetwork(); !h.routed && s.proxyMode() != config.ProxyIPVS {
		f.fail(fmt.Sprintf("Add a default route, or this one, also at boot: ip route add %s dev %s", services, h.linkOf(h.InternalAddress)),
			"the host has no default route and none to %s, so it could reach no Service", services)
	}
	if s.PodNetwork().Routed {
		var far []string
		for _, other := range s.all {
			if other != h && other.isNode() && other.placed() && !h.onLink(other.InternalAddress) {
				far = append(far, other.Name)
			}
		}
		if far != nil {
			f.fail("Put the nodes on one subnet, or choose calico, flannel or cilium.", "the bridge network needs one subnet, and a router lies between this host and %s", some(far))
		}
	}
	// Once pods run, the pod network has routes of its own.
	if !h.survey.RanKubeadm {
		overlaps(h, "network.kubePodsCIDR", s.Network.PodCIDRs, nil, f)
		overlaps(h, "network.kubeServiceCIDR", s.Network.ServiceCIDRs, s.Network.ServiceCIDRs, f)
	}
}

// overlaps names the host's routes into the networks, apart from those to exactly an allowed one.
func overlaps(h *subject, key string, networks, allowed []netip.Prefix, f *findings) {
	for _, network := range networks {
		for _, r := range h.routes {
			switch {
			case !r.to.Overlaps(network) || r.to.Bits() <= defaultLike || slices.Contains(allowed, r.to):
			case r.direct || r.to.Bits() >= network.Bits():
				f.fail("Choose another "+key+". If an earlier cluster left the route, reboot the host.", "%s overlaps the host's route %s", network, r.text)
			default:
				f.warn("If your network uses those addresses, choose another "+key+".", "%s hides a part of the host's route %s", network, r.text)
			}
		}
	}
}

// mustResolve reports whether the API's domain is not kk's to put in /etc/hosts.
func mustResolve(want plan.Cluster, h config.Host) bool {
	return h.Has(config.RoleKubernetes) && want.NamesEndpoint() && (want.System.SkipConfigureOS || !want.FirstEndpoint(h).IsValid())
}

func checkDomain(s scene, h *subject, f *findings) {
	if !mustResolve(s.Cluster, h.Host.Host) {
		return
	}
	domain, wanted := s.Endpoint.Domain, s.FirstEndpoint(h.Host.Host)
	remedy := "Add it to your DNS, or set controlPlaneEndpoint.address."
	if wanted.IsValid() {
		remedy = fmt.Sprintf("Put %q in /etc/hosts, which skipConfigureOS leaves to you.", wanted.String()+" "+domain)
	}
	switch {
	case len(h.resolved) == 0:
		f.fail(remedy, "the API's domain %s does not resolve", domain)
	case wanted.IsValid() && !s.Endpoint.ExternalDNS && !slices.Contains(h.resolved, wanted):
		f.fail(remedy, "the API's domain %s resolves to %s, not to %s", domain, h.resolved[0], wanted)
	}
}
