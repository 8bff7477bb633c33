package status

import (
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/modules/kube"
)

var endpointSlices = kube.Ref{GroupVersion: "discovery.k8s.io/v1", Plural: "endpointslices", Namespace: kube.SystemNamespace}

type endpointSlice struct {
	Ports     []endpointPort
	Endpoints []struct {
		Addresses  []netip.Addr
		NodeName   string
		Conditions struct{ Ready bool }
	}
}

type endpointPort struct {
	Protocol string
	Port     uint16
}

var dnsOverTCP = endpointPort{"TCP", 53}

// peer is a pod that takes connections.
type peer struct {
	node    string
	address netip.AddrPort
}

// peersTried keeps the check's cost in step with the number of nodes.
const peersTried = 2

// peers returns ready CoreDNS pods on other nodes. A Service would hide a path that is cut, by choosing another.
func peers(nameServers []endpointSlice, of string) (found []peer) {
	for _, s := range nameServers {
		for _, e := range s.Endpoints {
			isKnown := e.NodeName == of || slices.ContainsFunc(found, func(p peer) bool { return p.node == e.NodeName })
			if e.Conditions.Ready && !isKnown && len(e.Addresses) > 0 && slices.Contains(s.Ports, dnsOverTCP) {
				found = append(found, peer{e.NodeName, netip.AddrPortFrom(e.Addresses[0], dnsOverTCP.Port)})
			}
		}
	}
	return found[:min(peersTried, len(found))]
}
