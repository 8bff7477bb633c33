package network

import (
	"net/netip"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

func (p Plugin) flannelTasks() []task.Task {
	return []task.Task{p.apply(flannelManifest, noSettings), p.ready()}
}

func flannelManifest(want plan.Cluster, stock *supply.Stock) (action.Copy, error) {
	return stock.Customize(want.Versions.NetworkComponent(want.Network), templates.FlannelPatch, flannelSettingsOf(want.Network), nil)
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
