package plan

import (
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// ServiceNetwork returns the first service range, the live cluster's if there is one.
func (c Cluster) ServiceNetwork() netip.Prefix {
	if c.Live != nil {
		return c.Live.ServiceCIDRs[0]
	}
	return c.Network.ServiceCIDRs[0]
}

// ServiceAddress returns the service network plus n.
func (c Cluster) ServiceAddress(n int) netip.Addr {
	addr := c.ServiceNetwork().Masked().Addr()
	for range n {
		addr = addr.Next()
	}
	return addr
}

// CoreDNSAddress is the address that the file wants for the Service coredns.
func (c Cluster) CoreDNSAddress() netip.Addr {
	if c.DNS.ClusterIP.IsValid() {
		return c.DNS.ClusterIP
	}
	return c.ServiceAddress(3)
}

// ClusterDNS is the name server that the file wants for pods.
func (c Cluster) ClusterDNS() netip.Addr {
	if c.Kubernetes.NodeLocalDNS {
		return cluster.CacheAddress
	}
	return c.CoreDNSAddress()
}

// EtcdEndpoints lists the members that the API servers are to use. It keeps the live cluster's order,
// and its members that the file does not list, so that only a change of members restarts them.
func (c Cluster) EtcdEndpoints() []string {
	var urls []string
	if c.Live != nil {
		urls = slices.Clone(c.Live.EtcdEndpoints)
	}
	for _, h := range c.Leaving {
		urls = slices.DeleteFunc(urls, func(u string) bool { return u == c.EtcdClientURL(h) })
	}
	for _, h := range c.HostsWith(config.RoleEtcd) {
		if c.Leaving == nil && !slices.Contains(urls, c.EtcdClientURL(h)) {
			urls = append(urls, c.EtcdClientURL(h))
		}
	}
	return urls
}
