package metallb

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

// sample has a node for each letter of roles, c for a control plane and w for a
// worker, at 203.0.113.11 and up.
func sample(roles string, mode config.ProxyMode) layout {
	l := layout{mode: mode, api: netip.MustParseAddr("203.0.113.10"), reserved: []reserved{
		{"the pod network", ranges("10.233.64.0/18")[0]},
		{"the service network", ranges("10.233.0.0/18")[0]},
	}}
	for i, role := range roles {
		l.nodes = append(l.nodes, node{
			name:         fmt.Sprint("node", i+1),
			addresses:    []netip.Addr{netip.AddrFrom4([4]byte{203, 0, 113, byte(11 + i)})},
			controlPlane: role == 'c',
			subnet:       netip.MustParsePrefix("203.0.113.0/24"),
		})
	}
	return l
}

func ranges(list string) []config.AddressRange { return parseRanges(strings.Fields(list)) }

const (
	nft, iptables, ipvs = config.ProxyNFTables, config.ProxyIPTables, config.ProxyIPVS
	wide                = "203.0.113.240-203.0.113.250"
)

func TestPool(t *testing.T) {
	for _, c := range []struct {
		name, roles       string
		mode              config.ProxyMode
		inFile, inCluster string
		pool, owner       string
	}{
		{name: "one node", roles: "c", mode: nft, pool: "203.0.113.11/32", owner: "node1"},
		{name: "one node under IPVS", roles: "c", mode: ipvs, pool: "203.0.113.11/32", owner: "node1"},
		{name: "one node that is no control plane", roles: "w", mode: iptables, pool: "203.0.113.11/32", owner: "node1"},
		{name: "one control plane", roles: "wcw", mode: nft, pool: "203.0.113.12/32", owner: "node2"},
		{name: "one control plane under iptables", roles: "cw", mode: iptables, pool: "203.0.113.11/32", owner: "node1"},
		{name: "several control planes", roles: "cccw", mode: nft, pool: wide},
		{name: "several control planes under IPVS", roles: "cc", mode: ipvs, pool: wide},
		{name: "one control plane under IPVS", roles: "cw", mode: ipvs, pool: wide},
		{name: "no control plane under IPVS", roles: "ww", mode: ipvs, pool: wide},
		{name: "a given range", roles: "cw", mode: nft, inFile: "203.0.113.64/28", pool: "203.0.113.64/28"},
		{name: "a given range in a routed subnet", roles: "cw", mode: nft, inFile: "198.51.100.0/28", pool: "198.51.100.0/28"},
		{name: "a worker's own address, given", roles: "cw", mode: nft, inFile: "203.0.113.12/32", pool: "203.0.113.12/32", owner: "node2"},
		{name: "a pool stays when the table says otherwise", roles: "ccc", mode: nft, inCluster: "203.0.113.11/32", pool: "203.0.113.11/32", owner: "node1"},
		{name: "the file wins over the cluster", roles: "cw", mode: nft, inFile: wide, inCluster: "203.0.113.11/32", pool: wide},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, err := sample(c.roles, c.mode).pool(ranges(c.inFile), ranges(c.inCluster))
			expect.NoError(t, err)
			expect.Equal(t, p.String(), c.pool)
			var owner string
			if p.owner != nil {
				owner = p.owner.name
			}
			expect.Equal(t, owner, c.owner)
		})
	}
}

func TestPoolRefusals(t *testing.T) {
	moveLast := func(l *layout) { l.nodes[len(l.nodes)-1].addresses[0] = netip.MustParseAddr("203.0.113.245") }
	for _, c := range []struct {
		name, roles       string
		mode              config.ProxyMode
		change            func(*layout)
		inFile, inCluster string
		want              string
	}{
		{name: "no nodes", mode: nft, want: "it read kube-proxy mode nftables and 0 nodes"},
		{name: "no control plane", roles: "ww", mode: nft, want: "node2, worker, [203.0.113.12]"},
		{
			name: "IPv6 only", roles: "c", mode: nft, want: "cannot choose a pool",
			change: func(l *layout) { l.nodes[0].addresses[0] = netip.MustParseAddr("2001:db8::1") },
		},
		{name: "a range over a node", roles: "cw", mode: nft, inFile: "203.0.113.12-203.0.113.20", want: "covers 203.0.113.12, the address of node2"},
		{name: "a range over the API", roles: "cc", mode: nft, inFile: "203.0.113.5-203.0.113.10", want: "covers the API's address"},
		{name: "the API's address alone", roles: "cc", mode: nft, inFile: "203.0.113.10/32", want: "covers the API's address"},
		{name: "the pod network", roles: "cw", mode: nft, inFile: "10.233.70.0/28", want: "overlaps the pod network"},
		{name: "the service network", roles: "cw", mode: nft, inFile: wide + " 10.233.1.1/32", want: "overlaps the service network"},
		{name: "a node's address under IPVS", roles: "cw", mode: ipvs, inFile: "203.0.113.11/32", want: "cut node1 off"},
		{name: "two nodes' addresses", roles: "cw", mode: nft, inFile: "203.0.113.11/32 203.0.113.12/32", want: "only one node"},
		{name: "a choice over a node", roles: "ccw", mode: nft, change: moveLast, want: "would choose, " + wide + ", covers 203.0.113.245"},
		{name: "a new node in the pool", roles: "ccw", mode: nft, change: moveLast, inCluster: wide, want: "not safe any more"},
		{name: "a switch to IPVS", roles: "cw", mode: ipvs, inCluster: "203.0.113.11/32", want: "not safe any more"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := sample(c.roles, c.mode)
			if c.change != nil {
				c.change(&l)
			}
			_, err := l.pool(ranges(c.inFile), ranges(c.inCluster))
			expect.Error(t, err, c.want)
			// The file's own mistake has another exit code, and needs no example.
			_, input := errors.AsType[*refusal.InputError](err)
			expect.Equal(t, input, c.inFile != "")
			expect.Equal(t, strings.Count(err.Error(), "loadBalancer: {addresses:") == 2, !input)
		})
	}
}

func TestChoiceOutsideTheSubnet(t *testing.T) {
	l := sample("ccw", nft)
	p, err := l.choose()
	expect.NoError(t, err)
	expect.NoError(t, l.checkSubnets(p))
	l.nodes[2].subnet = netip.MustParsePrefix("203.0.113.0/25")
	expect.Error(t, l.checkSubnets(p), "outside 203.0.113.0/25, the subnet of node3")
}
