package dns

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	rootCacheSeconds = 30
	// maxServers is the most that CoreDNS's forward plugin takes.
	maxServers = 15
)

// model is the source of both Corefiles. CoreDNS knows every setting; the cache
// asks CoreDNS, except for its own zones.
type model struct {
	config.DNS
	domain  string
	address netip.Addr
	// resolvers are the nodes' name servers, by the path of the file that lists them.
	resolvers map[string][]string
}

// corefile is the data of [templates.Corefile].
type corefile struct {
	// Bind and CoreDNS are set for the cache only.
	Bind, CoreDNS string
	Blocks        []block
}

type block struct {
	Zones                     []string
	Root, ToCoreDNS           bool
	Additional, Hosts, Domain string
	Rewrites, Servers         []string
	Cache                     int
}

func (c corefile) render() (string, error) {
	text, err := action.Template{Template: templates.Corefile, Data: c}.Render()
	return string(text), err
}

// zone is an external zone with one name.
type zone struct {
	config.ExternalZone
	name     string
	forCache bool
}

// zones joins both lists. Of a zone that is in both, CoreDNS's entry counts.
func (m model) zones() []zone {
	var all []zone
	for i, z := range slices.Concat(m.CoreDNS.ExternalZones, m.NodeLocalDNS.ExternalZones) {
		for _, name := range z.Zones {
			if name = strings.TrimSuffix(name, ":53"); name != "." {
				name = strings.TrimSuffix(name, ".")
			}
			if !slices.ContainsFunc(all, func(earlier zone) bool { return earlier.name == name }) {
				all = append(all, zone{z, name, i >= len(m.CoreDNS.ExternalZones)})
			}
		}
	}
	return all
}

func (m model) check() error {
	for _, z := range m.zones() {
		if strings.HasSuffix("."+m.domain, "."+z.name) {
			return refusal.Input("List only the zones below it that those name servers hold.",
				"the external zone %s covers the cluster's domain %s, so no Service would resolve", z.name, m.domain)
		}
	}
	return nil
}

func (m model) core() corefile {
	root := block{
		Zones: []string{".:53"}, Root: true, Domain: m.domain, Hosts: m.EtcHosts, Cache: rootCacheSeconds,
		Additional: strings.TrimSpace(m.CoreDNS.AdditionalConfigs),
		Servers:    m.servers(m.upstreams(), false),
	}
	if rules := strings.TrimSpace(m.CoreDNS.RewriteBlock); rules != "" {
		root.Rewrites = []string{rules}
	}
	var blocks []block
	for _, z := range m.zones() {
		b := m.external(z, false)
		if z.name == "." {
			root.Servers, root.Cache, root.Rewrites = b.Servers, b.Cache, append(root.Rewrites, b.Rewrites...)
		} else {
			blocks = append(blocks, b)
		}
	}
	return corefile{Blocks: append([]block{root}, blocks...)}
}

func (m model) cache() corefile {
	blocks := []block{{Zones: []string{".:53"}, Root: true, ToCoreDNS: true, Cache: rootCacheSeconds}}
	for _, z := range m.zones() {
		b := m.external(z, true)
		switch {
		case z.name == ".":
		case z.forCache:
			blocks = append(blocks, b)
		default:
			// It may lie within a zone of the cache's, and has a cache time of its own.
			blocks = append(blocks, block{Zones: b.Zones, ToCoreDNS: true, Cache: b.Cache})
		}
	}
	return corefile{Bind: cluster.CacheAddress.String(), CoreDNS: m.address.String(), Blocks: blocks}
}

func (m model) external(z zone, onHost bool) block {
	b := block{Zones: []string{z.name}, Hosts: m.EtcHosts, Servers: m.servers(z.Nameservers, onHost), Cache: z.Cache}
	if !strings.Contains(z.name, ":") {
		b.Zones[0] += ":53"
	}
	for _, rule := range z.Rewrite {
		b.Rewrites = append(b.Rewrites, "rewrite "+rule)
	}
	return b
}

func (m model) upstreams() []string {
	if len(m.CoreDNS.UpstreamDNSServers) == 0 {
		return []string{resolvConf}
	}
	return m.CoreDNS.UpstreamDNSServers
}

// named returns every name server and path that the settings name.
func (m model) named() []string {
	all := slices.Clone(m.upstreams())
	for _, z := range m.zones() {
		all = append(all, z.Nameservers...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// servers replaces each path by what the nodes have there, and drops what would loop.
func (m model) servers(listed []string, onHost bool) []string {
	var servers []string
	for _, entry := range listed {
		found := []string{entry}
		if isPath(entry) {
			found = m.resolvers[entry]
		}
		for _, server := range found {
			if !m.loops(server, onHost) && !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	return servers[:min(len(servers), maxServers)]
}

// loops reports whether a query sent to server would come back. Loopback is the
// pod itself for CoreDNS, but the node for the cache.
func (m model) loops(server string, onHost bool) bool {
	server = strings.TrimPrefix(server, "dns://")
	addr, err := netip.ParseAddr(server)
	if withPort, portErr := netip.ParseAddrPort(server); portErr == nil && withPort.Port() == 53 {
		addr, err = withPort.Addr(), nil
	}
	isThePod := addr.IsUnspecified() || (addr.IsLoopback() && !onHost)
	return err == nil && (addr == cluster.CacheAddress || addr == m.address || isThePod)
}

func isPath(server string) bool { return strings.HasPrefix(server, "/") }
