package metallb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

func (m *MetalLB) decide(ctx context.Context, rt *runtime.Runtime) error {
	others := m.found.others()
	if len(others) > 0 && !m.found.hasOwnRelease() {
		m.standBack(ctx, others)
		return nil
	}
	for _, c := range others {
		report.Warnf(ctx, "%s also serves LoadBalancer Services, and will fight with kk's MetalLB\n  Remove one of them, or give that one a loadBalancerClass.", c)
	}
	if err := m.adoptRelease(); err != nil {
		return err
	}
	if err := m.choosePool(ctx, rt); err != nil {
		return err
	}
	report.Infof(ctx, "kube-proxy mode %s; pool %s, since %s", m.layout.mode, m.pool, m.pool.reason)
	if m.install = m.want.PodsCanStart(); !m.install {
		report.Warnf(ctx, "network.plugin is none, so MetalLB cannot start yet\n  Install a pod network, then run kk deploy metallb.")
	}
	return nil
}

func (m *MetalLB) standBack(ctx context.Context, others []controller) {
	// Not even helm or an image is to reach the hosts.
	m.settings.Type = config.LoadBalancerNone
	for _, c := range others {
		if works, reason, remedy := m.found.judge(c); works {
			report.Infof(ctx, "the cluster already has %s, so kk installs nothing; %s", c, reason)
		} else {
			report.Warnf(ctx, "the cluster already has %s, so kk installs nothing, but it does not work: %s\n"+
				"  LoadBalancer Services and gateways will stay Pending. %s; or remove it and run kk deploy metallb.", c, reason, remedy)
		}
	}
}

// adoptRelease keeps what the file leaves open as the live release has it.
func (m *MetalLB) adoptRelease() error {
	r, wanted := m.found.release, &m.settings
	if r == nil {
		return nil
	}
	if live := r.Metadata.Namespace; live != wanted.Namespace {
		return refusal.Input("Set loadBalancer.namespace to "+live+".", "kk's MetalLB runs in the namespace %s, and cannot move to %s", live, wanted.Namespace)
	}
	version, err := r.ChartVersion()
	if !m.run.Upgrades || cluster.Newer(version, m.want.Versions.MetalLB) {
		wanted.Version = cmp.Or(wanted.Version, version)
	}
	return err
}

func (m *MetalLB) version() string { return cmp.Or(m.settings.Version, m.want.Versions.MetalLB) }

func (m *MetalLB) choosePool(ctx context.Context, rt *runtime.Runtime) (err error) {
	m.layout = m.readLayout(rt)
	var inCluster []config.AddressRange
	for _, p := range m.found.pools {
		switch {
		case p.Metadata.Namespace != m.settings.Namespace:
		case p.Metadata.Name == poolName:
			inCluster = parseRanges(p.Spec.Addresses)
		default:
			for _, r := range parseRanges(p.Spec.Addresses) {
				m.layout.reserved = append(m.layout.reserved, reserved{"the IPAddressPool " + p.Metadata.Name, r})
			}
		}
	}
	if m.pool, err = m.layout.pool(m.settings.Addresses, inCluster); err != nil {
		return err
	}
	if m.layout.mode == config.ProxyIPVS && !m.want.Foreign && forbidsStrictARP(m.want.Kubernetes.KubeProxyConfiguration) {
		return refusal.Input("Remove that setting.", "kubernetes.kubeProxyConfiguration turns off ipvs.strictARP, so every node would answer ARP for MetalLB's addresses")
	}
	switch {
	case m.pool.owner != nil:
		return m.planGuard(ctx, rt)
	case m.pool.isGuess():
		if err := m.layout.checkSubnets(m.pool); err != nil {
			return err
		}
		return m.probe(ctx, rt)
	}
	return nil
}

// parseRanges reads a pool's addresses, which MetalLB's webhook has checked.
func parseRanges(texts []string) []config.AddressRange {
	var ranges []config.AddressRange
	for _, text := range texts {
		if network, err := netip.ParsePrefix(text); err == nil {
			ranges = append(ranges, config.RangeOf(network))
		} else if r, err := config.ParseAddressRange(text); err == nil {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

func (m *MetalLB) readLayout(rt *runtime.Runtime) layout {
	l := layout{nodes: m.readNodes(rt), mode: m.want.ProxyMode, api: m.want.Endpoint.Address}
	pods, services := m.want.Network.PodCIDRs, m.want.Network.ServiceCIDRs
	if m.want.Live != nil {
		pods, services = m.want.Live.PodCIDRs, m.want.Live.ServiceCIDRs
		if endpoint, err := netip.ParseAddrPort(m.want.Live.Endpoint); err == nil {
			l.api = endpoint.Addr()
		}
		if !m.run.SetsProxyMode || m.want.ProxyMode != config.ProxyIPVS {
			l.mode = cmp.Or(m.want.Live.ProxyMode, m.want.ProxyMode)
		}
	}
	for _, network := range pods {
		l.reserved = append(l.reserved, reserved{"the pod network", config.RangeOf(network)})
	}
	for _, network := range services {
		l.reserved = append(l.reserved, reserved{"the service network", config.RangeOf(network)})
	}
	for _, h := range rt.Hosts() {
		if !h.Has(config.RoleKubernetes) && h.InternalAddress.IsValid() {
			l.reserved = append(l.reserved, reserved{"the address of " + h.Name, single(h.InternalAddress)})
		}
	}
	return l
}

// readNodes joins the file's nodes and the cluster's. Of a node in both, the cluster knows best.
func (m *MetalLB) readNodes(rt *runtime.Runtime) []node {
	var live []kube.Node
	if m.want.Live != nil {
		live = slices.Clone(m.want.Live.Nodes)
	}
	var nodes []node
	for _, h := range rt.Role(config.RoleKubernetes) {
		n := node{name: h.Name, hostname: h.Name, controlPlane: h.Has(config.RoleControlPlane)}
		n.addresses = slices.DeleteFunc([]netip.Addr{h.InternalAddress, h.InternalAddressIPv6}, func(a netip.Addr) bool { return !a.IsValid() })
		if i := slices.IndexFunc(live, func(l kube.Node) bool { return m.want.HostOf(l) == h.Name }); i >= 0 {
			n = liveNode(live[i])
			live = slices.Delete(live, i, i+1)
		}
		for _, address := range m.hosts.Get(h).addresses {
			// Of two, the other is IPVS's /32.
			if address.Addr() == n.ipv4() && (!n.subnet.IsValid() || address.Bits() < n.subnet.Bits()) {
				n.subnet = address.Masked()
			}
		}
		nodes = append(nodes, n)
	}
	for _, l := range live {
		nodes = append(nodes, liveNode(l))
	}
	return nodes
}

func liveNode(n kube.Node) node {
	return node{
		name: n.Metadata.Name, hostname: cmp.Or(n.Metadata.Labels["kubernetes.io/hostname"], n.Metadata.Name),
		addresses: n.InternalIPs(), controlPlane: n.IsControlPlane(),
	}
}

var probeScript = sh.Read(scripts, "probe")

// probe refuses a guess in which an address answers.
func (m *MetalLB) probe(ctx context.Context, rt *runtime.Runtime) error {
	r := m.pool.ranges[0]
	var prober *runtime.Host
	var taken []string
	for _, h := range rt.Role(config.RoleKubernetes) {
		for _, own := range m.hosts.Get(h).addresses {
			prober = cmp.Or(prober, h)
			if r.Contains(own.Addr()) {
				taken = append(taken, own.Addr().String())
			}
		}
	}
	if prober == nil {
		return errors.New("no node answers, so kk cannot see whether the pool's addresses are free")
	}
	var addresses []string
	for a := r.From; r.Contains(a); a = a.Next() {
		addresses = append(addresses, a.String())
	}
	out, err := prober.Run(ctx, remote.Command{Script: probeScript, Args: addresses, Env: []string{"PATIENCE=" + deadline.Seconds(ctx, 1500*time.Millisecond)}})
	if err != nil {
		return fmt.Errorf("probing %s from %s: %w", r, prober.Name, err)
	}
	if taken = append(taken, strings.Fields(string(out.Stdout))...); len(taken) > 0 {
		slices.Sort(taken)
		return m.pool.refuse(r, "is in use: something answers at "+strings.Join(slices.Compact(taken), ", "))
	}
	return nil
}
