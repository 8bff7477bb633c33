package network

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestBridgeFiles(t *testing.T) {
	b := bridge{want: scene.New(t, "").Undecided()}
	// node2 has not reported its address, node3 has no range yet, and the file does not list stranger.
	expect.NoError(t, json.Unmarshal([]byte(`[
		{"metadata": {"name": "node1"}, "spec": {"podCIDRs": ["10.233.64.0/24", "fd00:1::/120"]}},
		{"metadata": {"name": "node2"}, "spec": {"podCIDRs": ["10.233.65.0/24", "fd00:1::100/120"]}},
		{"metadata": {"name": "node3"}},
		{"metadata": {"name": "stranger"}, "spec": {"podCIDRs": ["10.233.66.0/24", "fd00:1::200/120"]}, "status": {"addresses": [
			{"type": "InternalIP", "address": "203.0.113.99"}, {"type": "InternalIP", "address": "2001:db8::99"}]}}
	]`), &b.nodes))
	files := bridgeFiles(bridgeSettings{
		MTU: 1450, Ranges: b.rangesOf("node1"), Routes: b.routesFrom("node1"),
		Networks: []netip.Prefix{netip.MustParsePrefix("10.233.64.0/18"), netip.MustParsePrefix("fd00:1::/112")},
	})
	golden.Files(t, "bridge.txt", files...)
	conflist, err := files[0].Source.ReadAll()
	expect.NoError(t, err)
	expect.Equal(t, json.Valid(conflist), true)
}
