package config

import (
	"net/netip"
	"slices"
)

const (
	podsPath     = "spec.network.kubePodsCIDR"
	servicesPath = "spec.network.kubeServiceCIDR"
	// maxBlockBits is the controller manager's limit on how finely the pod network is cut.
	maxBlockBits = 16
)

// clusterNetwork is a pod or service range, with where it was written.
type clusterNetwork struct {
	netip.Prefix
	path, name string
}

// addresses does the sums: nothing overlaps, and everything fits.
func (d *decoder) addresses(c *Cluster, paths hostPaths) {
	var networks []clusterNetwork
	nodes := c.HostsWith(RoleKubernetes)
	if d.families(podsPath, c.Network.PodCIDRs) {
		for _, prefix := range c.Network.PodCIDRs {
			networks = append(networks, clusterNetwork{prefix, podsPath, "pod network"})
			d.podBlocks(prefix, &c.Kubernetes, len(nodes))
		}
		if i := slices.IndexFunc(nodes, func(h Host) bool { return !h.InternalAddressIPv6.IsValid() }); i >= 0 && len(c.Network.PodCIDRs) == 2 {
			d.warnf(paths[nodes[i].Name]+".internalAddress", `the pod network is dual stack, but %s has no IPv6 address; write "IPv4,IPv6"`, nodes[i].Name)
		}
	}
	if d.families(servicesPath, c.Network.ServiceCIDRs) {
		for _, prefix := range c.Network.ServiceCIDRs {
			networks = append(networks, clusterNetwork{prefix, servicesPath, "service network"})
			if bits := prefix.Addr().BitLen(); bits-prefix.Bits() < 4 {
				d.errorf(servicesPath, "%s is too small for Kubernetes; use a /%d or larger", prefix, bits-4)
			}
		}
		d.dnsAddress(c.DNS.ClusterIP, c.Network.ServiceCIDRs[0])
	}
	for i, n := range networks {
		for _, other := range networks[:i] {
			if n.Overlaps(other.Prefix) {
				path := n.path
				if !d.stated[path] {
					path = other.path
				}
				d.errorf(path, "the %s %s overlaps the %s %s; change one of them", n.name, n.Prefix, other.name, other.Prefix)
			}
		}
		holds := func(h Host) bool { return n.Contains(h.InternalAddress) || n.Contains(h.InternalAddressIPv6) }
		if i := slices.IndexFunc(c.Hosts, holds); i >= 0 {
			path := n.path
			if !d.stated[path] {
				path = paths[c.Hosts[i].Name] + ".internalAddress"
			}
			d.errorf(path, "the %s %s overlaps the address of %s; set %s to a range that no host uses", n.name, n.Prefix, c.Hosts[i].Name, n.path)
		} else if n.Contains(c.Endpoint.Address) {
			d.errorf("spec.controlPlaneEndpoint.address", "%s is inside the %s %s; change one of them", c.Endpoint.Address, n.name, n.Prefix)
		}
	}
	d.pools(c, networks)
}

func (d *decoder) families(path string, prefixes []netip.Prefix) bool {
	if d.sound(path) && (len(prefixes) > 2 || !prefixes[0].Addr().Is4() || (len(prefixes) == 2 && prefixes[1].Addr().Is4())) {
		d.errorf(path, "expected one IPv4 network, followed for dual stack by a comma and one IPv6 network")
	}
	return d.sound(path)
}

func (d *decoder) podBlocks(pods netip.Prefix, k *Kubernetes, nodes int) {
	path, mask := "spec.kubernetes.nodeCidrMaskSize", k.NodeCIDRMaskSize
	if pods.Addr().Is6() {
		path, mask = path+"IPv6", k.NodeCIDRMaskSizeIPv6
	}
	if !d.sound(path) {
		return
	}
	blame := path
	if !d.stated[path] {
		blame = podsPath
	}
	switch blockBits, hostBits := mask-pods.Bits(), pods.Addr().BitLen()-mask; {
	case blockBits < 0:
		d.errorf(blame, "the pod network %s is smaller than one node's /%d block; use a larger network, or raise %s", pods, mask, path)
	case blockBits > maxBlockBits:
		d.errorf(blame, "Kubernetes cannot cut the pod network %s into blocks as small as /%d; set %s to %d or less", pods, mask, path, pods.Bits()+maxBlockBits)
	case 1<<blockBits < nodes:
		d.errorf(blame, "the pod network %s has %d blocks of /%d, too few for %d nodes; use a larger network, or raise %s", pods, 1<<blockBits, mask, nodes, path)
	case hostBits < 30 && 1<<hostBits-2 < k.MaxPods:
		d.warnf("spec.kubernetes.maxPods", "%d pods do not fit a node's /%d block of %d addresses; lower maxPods or %s", k.MaxPods, mask, 1<<hostBits, path)
	}
}

func (d *decoder) dnsAddress(addr netip.Addr, services netip.Prefix) {
	const path = "spec.dns.clusterIP"
	switch {
	case !addr.IsValid():
	case !services.Contains(addr):
		d.errorf(path, "%s is outside the service network %s; choose an address in it, or set %s", addr, services, servicesPath)
	case addr == services.Addr() || addr == services.Addr().Next() || addr == RangeOf(services).To:
		d.errorf(path, "%s is reserved in the service network %s; use another, such as %s", addr, services, services.Addr().Next().Next().Next())
	}
}

func (d *decoder) pools(c *Cluster, networks []clusterNetwork) {
	const path, maxPools = "spec.loadBalancer.addresses", 1000
	pools := c.LoadBalancer.Addresses
	switch {
	case len(pools) == 0 || !d.sound(path):
		return
	case c.LoadBalancer.Type != LoadBalancerMetalLB:
		d.warnf(path, "has no effect unless loadBalancer.type is metallb")
		return
	case len(pools) > maxPools:
		d.errorf(path, "has more than %d ranges; join those that are neighbours", maxPools)
		return
	}
	severalUnderIPVS := c.Kubernetes.ProxyMode == ProxyIPVS && len(c.HostsWith(RoleKubernetes)) > 1
	for i, pool := range pools {
		path := item(path, i)
		host := slices.IndexFunc(c.Hosts, func(h Host) bool { return pool.Contains(h.InternalAddress) || pool.Contains(h.InternalAddressIPv6) })
		network := slices.IndexFunc(networks, func(n clusterNetwork) bool { return pool.Overlaps(RangeOf(n.Prefix)) })
		switch earlier := slices.IndexFunc(pools[:i], pool.Overlaps); {
		case earlier >= 0:
			d.errorf(path, "%s overlaps %s; list each address once", pool, pools[earlier])
		case network >= 0:
			d.errorf(path, "%s overlaps the %s %s; choose free addresses in the nodes' subnet", pool, networks[network].name, networks[network].Prefix)
		case host >= 0 && (pool.From != pool.To || !c.Hosts[host].Has(RoleKubernetes)):
			d.errorf(path, "%s covers the address of %s; choose addresses that no host has", pool, c.Hosts[host].Name)
		case host >= 0 && severalUnderIPVS:
			d.errorf(path, "%s is the address of %s, and ipvs would bind it on every node and cut %[2]s off; choose a free address, or another proxyMode", pool, c.Hosts[host].Name)
		case host < 0 && pool.Contains(c.Endpoint.Address):
			d.errorf(path, "%s covers the API's address %s; leave it out", pool, c.Endpoint.Address)
		}
	}
}
