package dns

import (
	"net/netip"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestUpstreams(t *testing.T) {
	const own, resolved = "file /etc/resolv.conf\n", "file /run/systemd/resolve/resolv.conf\n"
	for _, c := range []struct{ name, text, want string }{
		{"none", own, ""},
		{"a real one", own + "nameserver 198.51.100.1 # ours\n" + resolved + "nameserver 198.51.100.2\n", "198.51.100.1"},
		{"behind systemd-resolved", own + "nameserver 127.0.0.53\n" + resolved + "nameserver 198.51.100.2\n", "198.51.100.2"},
		{"only loopback", own + "nameserver 127.0.0.1\nnameserver ::1\n", ""},
		{"the cluster's own", own + "nameserver 169.254.25.10\nnameserver 10.233.0.3\n", ""},
		{"IPv6 from IPv4 pods", own + "nameserver 2001:db8::53\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			expect.Equal(t, list(parseNode(c.text).upstreams(resolvConf, netip.MustParsePrefix("10.233.0.0/18"), false)), c.want)
		})
	}
}

func TestKubeletsNameServer(t *testing.T) {
	const configured = "config clusterDNS:\nconfig - 10.96.0.10\n"
	expect.Equal(t, list(parseNode(configured).clusterDNS), "10.96.0.10")
	flagged := parseNode(configured + "flags kubelet --cluster-dns=10.0.0.1,10.0.0.2 --v=2\n")
	expect.Equal(t, list(flagged.clusterDNS), "10.0.0.1, 10.0.0.2")
	expect.Equal(t, flagged.byFlag, true)
}

func TestOnlyAWildcardListenerBlocksTheCache(t *testing.T) {
	expect.Equal(t, parseNode(`listener udp UNCONN 0 0 127.0.0.53%lo:53 0.0.0.0:* users:(("systemd-resolve"))`).squatter, "")
	expect.Equal(t, parseNode(`listener udp UNCONN 0 0 0.0.0.0:53 0.0.0.0:* users:(("dnsmasq"))`).squatter, `udp 0.0.0.0:53 users:(("dnsmasq"))`)
}
