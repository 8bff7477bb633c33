package dns

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

func modelOf(t *testing.T, sections string, resolvers ...string) model {
	return model{
		DNS: golden.Cluster(t, sections).DNS, domain: "cluster.local", address: netip.MustParseAddr("10.233.0.3"),
		resolvers: map[string][]string{resolvConf: resolvers},
	}
}

func TestCorefiles(t *testing.T) {
	for name, m := range map[string]model{
		"no-upstream.txt": modelOf(t, ""),
		"settings.txt": modelOf(t, `dns:
  dnsEtcHosts: "203.0.113.50 registry.example"
  coredns:
    additionalConfigs: log
    rewriteBlock: rewrite name old.example new.example
    upstreamDNSServers: [/etc/resolv.conf, "198.51.100.2:5353"]
    externalZones:
    - {zones: [corp.example., "lab.example:1053"], nameservers: [198.51.100.3], cache: 5, rewrite: [name substring a b]}
  nodelocaldns:
    externalZones:
    - {zones: [consul, corp.example], nameservers: ["127.0.0.1:8600"]}`, "198.51.100.1"),
	} {
		core, err := m.core().render()
		expect.NoError(t, err)
		cache, err := m.cache().render()
		expect.NoError(t, err)
		golden.Check(t, name, []byte("# CoreDNS\n"+core+"# The cache\n"+cache))
	}
}

func TestServersThatWouldLoopAreDropped(t *testing.T) {
	listed := []string{"127.0.0.53", "dns://169.254.25.10:53", "10.233.0.3", "0.0.0.0", "[::1]:53", "198.51.100.1", "198.51.100.1"}
	m := modelOf(t, "")
	expect.Equal(t, strings.Join(m.servers(listed, false), " "), "198.51.100.1")
	expect.Equal(t, strings.Join(m.servers(listed, true), " "), "127.0.0.53 [::1]:53 198.51.100.1")
}

func TestZoneOverTheClustersDomain(t *testing.T) {
	zone := func(name string) error {
		return modelOf(t, "dns: {coredns: {externalZones: [{zones: ["+name+"], nameservers: [198.51.100.3]}]}}").check()
	}
	expect.Error(t, zone("local"), "covers the cluster's domain")
	expect.Error(t, zone("cluster.local."), "covers the cluster's domain")
	expect.NoError(t, zone("ster.local"))
}
