package cluster

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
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

// Loopback is where a worker's haproxy listens.
var Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// FinalEndpoint is what the API's domain should mean on h once its balancer
// works. It is zero when real DNS answers that, or h has no way to the API.
func (s *State) FinalEndpoint(h config.Host) netip.Addr {
	switch mode := s.Endpoint.Mode; {
	case mode == config.EndpointExternal:
	case h.Has(config.RoleControlPlane):
		// So that kubectl works on each, whichever of the others is lost.
		return h.InternalAddress
	case mode == config.EndpointHAProxy && h.Has(config.RoleKubernetes):
		return Loopback
	case mode == config.EndpointHAProxy:
		return netip.Addr{}
	}
	return s.Endpoint.Address
}

// interimEndpoint is what works on h until then: for a member, what it has, and
// for a node that has yet to join, a running control plane.
func (s *State) interimEndpoint(h, master *runtime.Host) netip.Addr {
	switch host := s.Host(h); {
	case !h.Has(config.RoleKubernetes):
	case !host.New && host.Endpoint.IsValid():
		return host.Endpoint
	case !host.New, s.Endpoint.Mode == config.EndpointExternal:
	case s.Endpoint.Mode == config.EndpointKubeVIP && (h == s.Seed || !h.Has(config.RoleControlPlane)):
		return s.Endpoint.Address
	default:
		return master.InternalAddress
	}
	return s.FinalEndpoint(h.Host)
}

// EndpointAddress is what the API's domain means on h at this point of the run.
func (s *State) EndpointAddress(h config.Host) netip.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	if address, ok := s.endpoints[h.Name]; ok {
		return address
	}
	return s.Endpoint.Address
}

// SetEndpointAddress is for the task that points h at its balancer.
func (s *State) SetEndpointAddress(h config.Host, address netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoints[h.Name] = address
}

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
