package preflight

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// port is one on which a part of the cluster listens.
type port struct {
	protocol string
	number   int
	what     string
	// program is the listener's name. The kernel has none.
	program string
	// on are the hosts that listen, and from those that must get through, if any.
	on, from hosts
	// bind is zero for all addresses.
	bind netip.Addr
}

type hosts func(config.Host) bool

func role(name string) hosts { return func(h config.Host) bool { return h.Has(name) } }

func (p port) String() string { return fmt.Sprintf("%s %d (%s)", p.protocol, p.number, p.what) }

const (
	tcp = "TCP"
	udp = "UDP"
)

// ports lists what the file makes the hosts listen on.
func (s setting) ports() []port {
	var (
		nodes, masters = role(config.RoleKubernetes), role(config.RoleControlPlane)
		workers        = func(h config.Host) bool { return nodes(h) && !masters(h) }
		etcd           = s.RunsEtcd
		etcdClients    = func(h config.Host) bool { return etcd(h) || masters(h) }
		local, cache   = cluster.Loopback, cluster.CacheAddress
		all            netip.Addr
		balancer       = s.balancer()
		metalLB        = balancer.Type == config.LoadBalancerMetalLB
		oldMetalLB     = cluster.Newer("0.16.0", cmp.Or(balancer.Version, s.Versions.MetalLB))
	)
	var list []port
	for _, group := range []struct {
		when  bool
		ports []port
	}{
		{true, []port{
			{tcp, s.APIPort(), "API server", "kube-apiserver", masters, nodes, all},
			{tcp, 10257, "controller manager", "kube-controller-manager", masters, nil, all},
			{tcp, 10259, "scheduler", "kube-scheduler", masters, nil, all},
			{tcp, 10250, "kubelet", "kubelet", nodes, masters, all},
			{tcp, 10248, "kubelet's health", "kubelet", nodes, nil, local},
		}},
		{!s.Kubernetes.DisableKubeProxy, []port{
			{tcp, 10256, "kube-proxy's health", "kube-proxy", nodes, nil, all},
			{tcp, 10249, "kube-proxy's metrics", "kube-proxy", nodes, nil, local},
		}},
		{s.ManagesEtcd(), []port{
			{tcp, s.Etcd.Port, "etcd clients", "etcd", etcd, etcdClients, all},
			{tcp, s.Etcd.PeerPort, "etcd peers", "etcd", etcd, etcd, all},
		}},
		{s.EtcdKind().AsPods(), []port{{tcp, etcdkind.PodHealthPort, "etcd's health", "etcd", etcd, nil, local}}},
		{s.Endpoint.Mode == config.EndpointHAProxy, []port{
			{tcp, s.Endpoint.Port, "haproxy", "haproxy", workers, nil, local},
			{tcp, endpoint.HealthPort, "haproxy's health", "haproxy", workers, nil, local},
		}},
		{s.Endpoint.Mode == config.EndpointKubeVIP, []port{
			{tcp, 2112, "kube-vip's metrics", "kube-vip", masters, nil, all},
		}},
		{s.Kubernetes.NodeLocalDNS, []port{
			{udp, 53, "DNS cache", "node-cache", nodes, nil, cache},
			{tcp, 53, "DNS cache", "node-cache", nodes, nil, cache},
			{tcp, 9254, "DNS cache's health", "node-cache", nodes, nil, cache},
			{tcp, 9253, "DNS cache's metrics", "node-cache", nodes, nil, all},
			{tcp, 9353, "DNS cache's metrics", "node-cache", nodes, nil, all},
		}},
		{metalLB, []port{
			{tcp, 7946, "MetalLB's speakers", "speaker", nodes, nodes, all},
			{udp, 7946, "MetalLB's speakers", "speaker", nodes, nil, all},
		}},
		{metalLB && oldMetalLB, []port{{tcp, 7472, "MetalLB's metrics", "speaker", nodes, nil, all}}},
		{metalLB && !oldMetalLB, []port{
			{tcp, 9120, "MetalLB's metrics", "speaker", nodes, nil, all},
			{tcp, 17472, "MetalLB's health", "speaker", nodes, nil, local},
		}},
	} {
		if group.when {
			list = append(list, group.ports...)
		}
	}
	for _, p := range s.PodNetwork().Ports {
		listens := port{protocol: p.Protocol, number: p.Number, what: p.What, program: p.Program, on: nodes}
		if p.Local {
			listens.bind = local
		}
		if p.Peered {
			listens.from = nodes
		}
		list = append(list, listens)
	}
	return list
}

// holder returns the socket that keeps others from listening at addr, or nil.
func (p probe) holder(protocol string, addr netip.Addr, number int) *socket {
	for i, s := range p.sockets {
		if at := s.at.Addr(); s.protocol == protocol && int(s.at.Port()) == number && (!at.IsValid() || !addr.IsValid() || at == addr) {
			return &p.sockets[i]
		}
	}
	return nil
}

// nameLength is where the kernel cuts a program's name off.
const nameLength = 15

func checkPorts(s scene, h *subject, f *findings) {
	for _, p := range s.ports() {
		holder := h.holder(p.protocol, p.bind, p.number)
		if !p.on(h.Host.Host) || holder == nil {
			continue
		}
		// On a host that kk has begun, the listener may be the one that it started.
		if h.survey.Phase != "" && strings.HasPrefix(holder.program, p.program[:min(len(p.program), nameLength)]) {
			continue
		}
		name := either(holder.program == "", "the kernel", holder.program)
		remedy := "Stop " + either(holder.program == "", "what holds it", name) + ", or move it to another port."
		if p.bind == cluster.CacheAddress {
			remedy = "Make " + name + " listen on its own addresses only, or set kubernetes.nodelocaldns to false."
		}
		f.fail(remedy, "%s is in use by %s", p, name)
	}
}

func checkReach(s scene, h *subject, f *findings) {
	type cause struct{ port, reason string }
	var order []cause
	sources := map[cause][]string{}
	for _, a := range s.blocked {
		if c := (cause{a.port.String(), a.reason}); a.to == h {
			if sources[c] = append(sources[c], a.from.Name); !slices.Contains(order, c) {
				order = append(order, c)
			}
		}
	}
	for _, c := range order {
		f.fail("Open it between those hosts, in their firewalls and in the network's.", "%s on %s cannot be reached from %s: %s", c.port, h.InternalAddress, some(sources[c]), c.reason)
		if h.traits.Firewall != "" && !s.System.SkipConfigureOS {
			f.mendedBy("it lets the cluster through %s", h.traits.Firewall)
		}
	}
}
