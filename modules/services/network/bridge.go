// Package network sets up the pod network.
package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	bridgeService = "kubekeel-bridge"
	bridgeUnit    = "/etc/systemd/system/" + bridgeService + ".service"
	bridgeScript  = "/etc/kubernetes/bridge.sh"
	bridgeConfig  = "/etc/cni/net.d/10-kubekeel.conflist"
)

// Routes is the running service that keeps the bridge's routes.
var Routes = action.Service{Name: bridgeService, State: action.Running, Enabled: new(true), RestartOn: []string{bridgeUnit, bridgeScript}, Scope: kube.Scope}

// Bridge gives each node a bridge for its pods and routes to the other nodes'.
func Bridge(want plan.Cluster, now *progress.Hosts, api kube.API) pipeline.Module {
	b := &bridge{want: want, now: now, api: api}
	wanted := task.If(want.PodNetwork().Routed)
	return pipeline.Module{
		Name: "bridge",
		Tasks: []task.Task{
			task.RemoteTask{Name: "ranges", Desc: "Read the nodes' pod ranges", Hosts: api.FirstMaster, Prepare: wanted, Action: action.Func(b.awaitRanges), Attempts: 5},
			task.RemoteTask{Name: "files", Desc: "Generate the bridge and the routes", Hosts: cluster.Nodes, Prepare: wanted, Action: action.Func(b.write)},
			task.RemoteTask{Name: "routes", Desc: "Add the routes", Hosts: cluster.Nodes, Prepare: wanted, Action: Routes},
		},
	}
}

type bridge struct {
	want plan.Cluster
	now  *progress.Hosts
	api  kube.API
	// nodes are the cluster's, also those that the file does not list.
	nodes kube.NodeList
}

func (b *bridge) awaitRanges(ctx context.Context, master *runtime.Host) (action.Plan, error) {
	if rt := master.Runtime(); b.want.SameNodes() && b.take(rt, b.want.Live.Nodes) == nil {
		return action.Plan{}, nil
	}
	if err := b.readRanges(ctx, master.Runtime(), b.api.On(master)); err == nil || b.nodes == nil {
		return action.Plan{}, err
	}
	return kube.Wait{API: b.api, For: "the nodes' pod ranges", On: []kube.Ref{kube.Nodes}, Until: func(ctx context.Context, c kube.Client) error {
		return b.readRanges(ctx, master.Runtime(), c)
	}}.Plan(ctx, master)
}

func (b *bridge) readRanges(ctx context.Context, rt *runtime.Runtime, c kube.Client) error {
	found, err := c.Nodes(ctx)
	if err != nil {
		return err
	}
	return b.take(rt, found)
}

// take keeps the nodes, and fails if a member has no range yet.
func (b *bridge) take(rt *runtime.Runtime, found []kube.Node) error {
	b.nodes = append([]kube.Node{}, found...)
	for _, h := range nodes.Members(b.now, rt) {
		if b.rangesOf(h.Name) == nil {
			return fmt.Errorf("%s has none; network.kubePodsCIDR may have no block left", h.Name)
		}
	}
	return nil
}

func (b *bridge) rangesOf(name string) []netip.Prefix {
	if node := b.nodes.Named(name); node != nil {
		return node.Spec.PodCIDRs
	}
	return nil
}

var mtuScript = sh.Read(scripts, "mtu")

func (b *bridge) write(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	ranges := b.rangesOf(h.Name)
	if ranges == nil {
		return action.Plan{}, action.ErrNotYet
	}
	out, err := h.Run(ctx, remote.Command{Script: mtuScript, Args: []string{h.InternalAddress.String()}})
	if err != nil {
		return action.Plan{}, err
	}
	var mtu int
	if _, err := fmt.Sscan(string(out.Stdout), &mtu); err != nil {
		return action.Plan{}, fmt.Errorf("cannot read the MTU of the link that has %s: %w", h.InternalAddress, err)
	}
	return bridgeFiles(bridgeSettings{MTU: mtu, Ranges: ranges, Networks: b.want.Network.PodCIDRs, Routes: b.routesFrom(h.Name)}).Plan(ctx, h)
}

type bridgeSettings struct {
	MTU int
	// Ranges are the node's own, and Networks the cluster's.
	Ranges, Networks []netip.Prefix
	Routes           []route
}

type route struct {
	Pods netip.Prefix
	Via  netip.Addr
}

// routesFrom returns a route to every other node's pods.
func (b *bridge) routesFrom(self string) []route {
	var routes []route
	for _, node := range b.nodes {
		addresses := node.InternalIPs()
		// A node that has just registered may not have reported its addresses yet.
		if h, listed := b.want.HostNamed(node.Metadata.Name); listed {
			addresses = []netip.Addr{h.InternalAddress, h.InternalAddressIPv6}
		}
		for _, pods := range node.Spec.PodCIDRs {
			i := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.IsValid() && a.Is4() == pods.Addr().Is4() })
			if i >= 0 && node.Metadata.Name != self {
				routes = append(routes, route{pods, addresses[i]})
			}
		}
	}
	return routes
}

func bridgeFiles(data bridgeSettings) action.Copies {
	return action.Copies{
		action.Template{Template: templates.BridgeConfig, Data: data, Dest: bridgeConfig, Mode: 0o644, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.BridgeScript, Data: data, Dest: bridgeScript, Mode: 0o644, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.BridgeUnit, Data: bridgeScript, Dest: bridgeUnit, Mode: 0o644, Scope: kube.Scope}.Copy(),
	}
}
