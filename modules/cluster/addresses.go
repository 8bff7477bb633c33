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

// EndpointName is the API's domain and port, as kubeconfigs on the nodes have it.
func (s Spec) EndpointName() string {
	return net.JoinHostPort(s.Endpoint.Domain, strconv.Itoa(s.Endpoint.Port))
}

// Loopback is where a worker's haproxy listens.
var Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// FinalEndpoint is what the API's domain should mean on h once its balancer
// works. It is zero when real DNS answers that, or h has no way to the API.
func (s Spec) FinalEndpoint(h config.Host) netip.Addr {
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

// APIPort is the port on which each API server listens.
func (s Spec) APIPort() int {
	if s.Origin != nil {
		return s.Origin.APIPort
	}
	if s.Endpoint.Mode == config.EndpointExternal {
		return 6443
	}
	return s.Endpoint.Port
}

// Socket is the path of containerd's socket.
func (s Spec) Socket() string {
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

// NamesEndpoint is false for an adopted cluster whose nodes know the API by its address alone.
func (s Spec) NamesEndpoint() bool { return net.ParseIP(s.Endpoint.Domain) == nil }
