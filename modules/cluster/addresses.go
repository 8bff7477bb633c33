package cluster

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// CacheAddress is where the node-local DNS cache listens.
var CacheAddress = netip.AddrFrom4([4]byte{169, 254, 25, 10})

// ServiceNetwork returns the first service range, the live cluster's if there is one.
func (s *State) ServiceNetwork() netip.Prefix {
	if s.Live != nil {
		return s.Live.ServiceCIDRs[0]
	}
	return s.Network.ServiceCIDRs[0]
}

// ServiceAddress returns the service network plus n.
func (s *State) ServiceAddress(n int) netip.Addr {
	addr := s.ServiceNetwork().Masked().Addr()
	for range n {
		addr = addr.Next()
	}
	return addr
}

// CoreDNSAddress is the address that the file wants for the Service coredns.
func (s *State) CoreDNSAddress() netip.Addr {
	if s.DNS.ClusterIP.IsValid() {
		return s.DNS.ClusterIP
	}
	return s.ServiceAddress(3)
}

// ClusterDNS is the name server that the file wants for pods.
func (s *State) ClusterDNS() netip.Addr {
	if s.Kubernetes.NodeLocalDNS {
		return CacheAddress
	}
	return s.CoreDNSAddress()
}

// EndpointName is the API's domain and port, as kubeconfigs on the nodes have it.
func (s *State) EndpointName() string {
	return net.JoinHostPort(s.Endpoint.Domain, strconv.Itoa(s.Endpoint.Port))
}

// EndpointAddress is what the API's domain means on h. It is zero when real DNS answers that.
func (s *State) EndpointAddress(config.Host) netip.Addr { return s.Endpoint.Address }

// APIPort is the port on which each API server listens.
func (s *State) APIPort() int {
	if s.Endpoint.Mode == config.EndpointExternal {
		return 6443
	}
	return s.Endpoint.Port
}

// Socket is the path of containerd's socket.
func (s *State) Socket() string {
	return strings.TrimPrefix(s.Kubernetes.ContainerRuntimeEndpoint, "unix://")
}

// JoinPrefixes writes ranges as kubeadm takes them.
func JoinPrefixes(prefixes []netip.Prefix) string {
	texts := make([]string, len(prefixes))
	for i, p := range prefixes {
		texts[i] = p.String()
	}
	return strings.Join(texts, ",")
}
