package leave

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Plan is a removal that the cluster survives.
type Plan struct {
	plan.Cluster
	// ShrinksEtcd says that etcd lists one of the hosts.
	ShrinksEtcd bool
}

// Decide finds the hosts that the file does not list, and the order in which all
// can go. It refuses a removal that would cost the quorum, or the way to the API.
func Decide(want plan.Cluster, members etcd.Members) (Plan, error) {
	p := Plan{Cluster: want}
	p.Leaving, members = slices.Clone(want.Leaving), slices.Clone(members)
	hasOneAddress := want.Endpoint.Mode == config.EndpointSingle || want.Endpoint.Mode == config.EndpointExternal
	for i, h := range p.Leaving {
		address, err := addressOf(want, h, members)
		if err != nil {
			return p, err
		}
		if hasOneAddress && address.IsValid() && address == want.Endpoint.Address {
			return p, refusal.New("Change controlPlaneEndpoint in the file and run kk create cluster first.", "every node reaches the API at the address of %s", h.Name)
		}
		p.Leaving[i].InternalAddress = address
	}
	// The dead go first, since each of those makes the quorum easier to keep.
	slices.SortStableFunc(p.Leaving, func(a, b config.Host) int {
		return cmp.Compare(votes(members.Of(want.Spec, a)), votes(members.Of(want.Spec, b)))
	})
	for _, h := range p.Leaving {
		if m := members.Of(want.Spec, h); m != nil {
			if err := members.CanRemove(*m); err != nil {
				return p, err
			}
			id := m.ID
			members = slices.DeleteFunc(members, func(m etcd.Member) bool { return m.ID == id })
			p.ShrinksEtcd = true
		}
	}
	return p, nil
}

// KeepsAddresses refuses to remove a node whose own address MetalLB has given to Services.
func (p Plan) KeepsAddresses(services []kube.Service) error {
	for _, h := range p.Leaving {
		var users []string
		for _, s := range services {
			for _, ingress := range s.Status.LoadBalancer.Ingress {
				if ingress.IP == h.InternalAddress.String() && p.LoadBalancer.Type == config.LoadBalancerMetalLB {
					users = append(users, s.Metadata.Namespace+"/"+s.Metadata.Name)
				}
			}
		}
		if users != nil {
			return refusal.New("Give loadBalancer.addresses another address and run kk create cluster first, or delete those Services.",
				"the address of %s, %s, is MetalLB's pool, and these Services use it: %s", h.Name, h.InternalAddress, strings.Join(users, ", "))
		}
	}
	return nil
}

func votes(m *etcd.Member) int {
	if m != nil && m.Problem == "" {
		return 1
	}
	return 0
}

func addressOf(want plan.Cluster, h config.Host, members etcd.Members) (netip.Addr, error) {
	_, listed := want.HostNamed(h.Name)
	switch node, member := want.Live.Node(h.Name), members.Of(want.Spec, h); {
	case listed:
	case node != nil && len(node.InternalIPs()) > 0:
		return node.InternalIPs()[0], nil
	case member != nil:
		peer, _ := netip.ParseAddrPort(strings.TrimPrefix(member.PeerURLs[0], "https://"))
		return peer.Addr(), nil
	case node == nil:
		return netip.Addr{}, refusal.Input("kk status lists the names.", "neither the file nor the cluster has a host %q", h.Name)
	}
	return h.InternalAddress, nil
}
