package dns

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// decision is what [DNS.Check] decides.
type decision struct {
	// address is that of the Service coredns.
	address netip.Addr
	// clusterDNS is what the kubelets are to give to pods.
	clusterDNS              []netip.Addr
	coreConfig, cacheConfig configMap
}

func (d *DNS) decide(ctx context.Context, rt *runtime.Runtime) error {
	if d.leftAlone() {
		return nil
	}
	if err := d.chooseAddresses(ctx); err != nil {
		return err
	}
	m := model{DNS: d.want.DNS, domain: d.domain(), address: d.address, resolvers: map[string][]string{}}
	if err := m.check(); err != nil {
		return err
	}
	for _, entry := range m.named() {
		if isPath(entry) {
			m.resolvers[entry] = d.resolvers(rt, entry)
		} else if m.loops(entry, false) {
			report.Warnf(ctx, "CoreDNS will not ask the name server %s: from its pod, that leads back to itself", entry)
		}
	}
	core := m.core()
	if len(core.Blocks[0].Servers) == 0 {
		report.Infof(ctx, "there is no upstream name server, so pods resolve only the cluster's own names; dns.coredns.upstreamDNSServers can name one")
	}
	var coreErr, cacheErr error
	d.coreConfig, coreErr = d.planCorefile(ctx, "coredns", core)
	if d.want.Kubernetes.NodeLocalDNS {
		d.cacheConfig, cacheErr = d.planCorefile(ctx, "nodelocaldns", m.cache())
	}
	d.advise(ctx, rt)
	return errors.Join(coreErr, cacheErr)
}

func (d *DNS) domain() string {
	if d.want.Live != nil && d.want.Live.DNSDomain != "" {
		return d.want.Live.DNSDomain
	}
	return d.want.Kubernetes.DNSDomain
}

func (d *DNS) chooseAddresses(ctx context.Context) error {
	d.address = d.want.CoreDNSAddress()
	switch live := d.objects.address(coreService); {
	case live.IsValid():
		if d.want.DNS.ClusterIP.IsValid() && live != d.address {
			report.Warnf(ctx, "the Service coredns keeps its address %s, though dns.clusterIP says %s\n  To move it, delete that Service and run the same command again.", live, d.address)
		}
		d.address = live
	case d.objects.has(coreService):
		return refusal.New("Delete or rename it, then run the same command again.", "the Service kube-system/coredns has no address")
	case !d.want.ServiceNetwork().Contains(d.address):
		return refusal.Input("Choose an address in that network, or leave dns.clusterIP out.",
			"dns.clusterIP %s is outside the cluster's service network %s", d.address, d.want.ServiceNetwork())
	}

	var stated kubeletDNS
	err := d.want.Kubernetes.KubeletConfiguration.Decode(&stated)
	switch d.clusterDNS = parseAddresses(stated.ClusterDNS...); {
	case err != nil || len(d.clusterDNS) != len(stated.ClusterDNS):
		return refusal.Input("Write it as clusterDNS: [ADDRESS], or leave it out.", "kubernetes.kubeletConfiguration.clusterDNS is not a list of addresses")
	case d.clusterDNS != nil:
	case d.want.Kubernetes.NodeLocalDNS:
		d.clusterDNS = []netip.Addr{cluster.CacheAddress}
	default:
		d.clusterDNS = []netip.Addr{d.address}
	}
	return nil
}

// resolvers joins what the nodes have in a resolv.conf, since CoreDNS may run on any.
func (d *DNS) resolvers(rt *runtime.Runtime, path string) []string {
	pods := d.want.Network.PodCIDRs
	if d.want.Live != nil {
		pods = d.want.Live.PodCIDRs
	}
	ipv6 := slices.ContainsFunc(pods, func(p netip.Prefix) bool { return p.Addr().Is6() })
	var servers []string
	for _, h := range rt.Role(config.RoleKubernetes) {
		servers = append(servers, texts(d.nodes.Get(h).upstreams(path, d.want.ServiceNetwork(), ipv6))...)
	}
	return servers
}

func (d *DNS) planCorefile(ctx context.Context, name string, wanted corefile) (configMap, error) {
	text, err := wanted.render()
	if err != nil {
		return configMap{}, err
	}
	var live *kube.ConfigMap
	if o, ok := d.objects[configMaps.Named(name)]; ok {
		live = &o.ConfigMap
	}
	c := planConfigMap(name, text, live, d.domain(), d.want.Force)
	if c.edits != "" {
		report.Warnf(ctx, "somebody edited the ConfigMap kube-system/%s, so kk leaves it alone\n"+
			"  Move the edit into the file's dns section, then run with --force, which makes this change:\n%s", name, strings.TrimSuffix(c.edits, "\n"))
	}
	return c, nil
}

// advise says what this run leaves to the operator.
func (d *DNS) advise(ctx context.Context, rt *runtime.Runtime) {
	if !d.want.PodsCanStart() {
		report.Warnf(ctx, "network.plugin is none, so CoreDNS cannot start yet\n  Install a pod network, then check DNS with kk deploy dns.")
	}
	if d.want.Foreign && !d.kubeadmLeavesDNS() {
		report.Warnf(ctx, "kubeadm upgrade will rewrite CoreDNS and the Service kube-dns on this cluster\n"+
			"  Set dns.disabled: true in the ConfigMap kube-system/kubeadm-config, or run kk deploy dns after each upgrade.")
		if d.address == d.want.ServiceAddress(aliasOffset) {
			report.Warnf(ctx, "without dns.disabled: true, kubeadm upgrade will fail: it wants %s for kube-dns", d.address)
		}
	}
	var others, flagged []string
	for _, h := range rt.Role(config.RoleKubernetes) {
		switch n := d.nodes.Get(h); {
		case n.clusterDNS == nil || slices.Equal(n.clusterDNS, d.clusterDNS):
		case n.byFlag:
			flagged = append(flagged, h.Name)
		case !d.switchesKubelets():
			others = append(others, h.Name)
		}
	}
	if flagged != nil {
		report.Warnf(ctx, "the kubelet's flag --cluster-dns keeps the pods of %s from using %s\n  Remove the flag.", strings.Join(flagged, ", "), list(d.clusterDNS))
	}
	if others != nil {
		report.Warnf(ctx, "the pods of %s keep their name server, since kk did not build this cluster\n  To move them to %s, run kk deploy dns --reconfigure-kubelets.",
			strings.Join(others, ", "), list(d.clusterDNS))
	}
}

func texts(addrs []netip.Addr) []string {
	all := make([]string, len(addrs))
	for i, a := range addrs {
		all[i] = a.String()
	}
	return all
}

func list(addrs []netip.Addr) string { return strings.Join(texts(addrs), ", ") }
