package network

import (
	"net/netip"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

func flannelManifest(s *cluster.State) (action.Copy, error) {
	return s.Customize(s.Versions.NetworkComponent(s.Network), templates.FlannelPatch, flannelSettingsOf(s.Network), nil)
}

// flannelSettings is Flannel's net-conf.json.
type flannelSettings struct {
	Network     netip.Prefix
	EnableIPv6  bool         `json:",omitzero"`
	IPv6Network netip.Prefix `json:",omitzero"`
	Backend     struct {
		Type          string
		DirectRouting bool `json:",omitzero"`
	}
}

func flannelSettingsOf(n config.Network) flannelSettings {
	s := flannelSettings{Network: n.PodCIDRs[0]}
	if len(n.PodCIDRs) > 1 {
		s.EnableIPv6, s.IPv6Network = true, n.PodCIDRs[1]
	}
	s.Backend.Type, s.Backend.DirectRouting = n.Flannel.BackendMode, n.Flannel.DirectRouting
	return s
}
