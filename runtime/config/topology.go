package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// members checks that the hosts can form a cluster, and drops those without a role.
func (d *decoder) members(c *Cluster, paths hostPaths) {
	if len(c.Hosts) == 0 {
		return
	}
	if d.sound("spec.roleGroups") {
		c.Hosts = slices.DeleteFunc(c.Hosts, func(h Host) bool {
			if len(h.Roles) == 0 {
				d.warnf(paths[h.Name], "%s is in no role group, so kk leaves it alone; list it under spec.roleGroups", h.Name)
			}
			return len(h.Roles) == 0
		})
		switch {
		case len(c.RoleGroups[RoleControlPlane]) > 0 && len(c.RoleGroups[RoleWorker]) == 0:
			d.warnf("spec.roleGroups", "no host is a worker, so ordinary pods have nowhere to run; a control-plane host may be listed under worker too")
		case len(c.RoleGroups[RoleControlPlane]) == 0 && (d.stated["spec.roleGroups"] || len(d.errors) == 0):
			d.errorf("spec.roleGroups", "no host has the role control-plane (or master); list at least one")
		}
	}
	internal, logins := map[netip.Addr]string{}, map[string]string{}
	for _, h := range c.Hosts {
		path := paths[h.Name]
		if !d.sound(path) {
			continue
		}
		switch addr := h.InternalAddress; {
		case !addr.IsValid():
			d.errorf(path+".internalAddress", "an IPv4 address is needed; give the one at which the other hosts reach %s", h.Name)
		case addr.IsUnspecified() || addr.IsMulticast():
			d.errorf(path+".internalAddress", "%s cannot be a host's address; give the one at which the other hosts reach %s", addr, h.Name)
		case addr.IsLoopback():
			d.warnf(path+".internalAddress", "%s is a loopback address, which Kubernetes refuses; give the host's address on the network", addr)
		}
		for _, addr := range []netip.Addr{h.InternalAddress, h.InternalAddressIPv6} {
			if other, taken := internal[addr]; taken && addr.IsValid() {
				d.errorf(path+".internalAddress", "%s is also the address of %s; give each host its own", addr, other)
			}
			internal[addr] = h.Name
		}
		login := fmt.Sprintln(h.Address, cmp.Or(h.Port, 22), h.Jump)
		if other, taken := logins[login]; taken && d.sound(path) {
			d.errorf(path+".address", "%s, with the same port, is also where SSH reaches %s; give each host its own", h.Address, other)
		}
		logins[login] = h.Name
	}
}

// endpoint resolves the fields that four modes share into one of them.
func (d *decoder) endpoint(c *Cluster) {
	const path = "spec.controlPlaneEndpoint"
	e, masters := &c.Endpoint, c.HostsWith(RoleControlPlane)
	if isAddr(e.Domain) {
		d.errorf(path+".domain", "%s is an address, not a DNS name; put it under address, and leave domain out or give a name", e.Domain)
	}
	if e.Address.IsLoopback() {
		e.Address = netip.Addr{}
	}
	if len(masters) == 0 || !d.sound(path+".address", path+".internalLoadbalancer", path+".port", path+".externalDNS") || d.misread(path) {
		return
	}
	var owner Host
	if i := slices.IndexFunc(c.Hosts, func(h Host) bool { return h.InternalAddress == e.Address }); i >= 0 && e.Address.IsValid() {
		owner = c.Hosts[i]
	}
	switch {
	case e.Address.IsValid() && (!e.Address.Is4() || !e.Address.IsGlobalUnicast()):
		d.errorf(path+".address", "%s cannot be the API's address; give an IPv4 address that the hosts can reach", e.Address)
	case e.Mode == EndpointHAProxy && e.Address.IsValid():
		d.errorf(path+".address", "cannot be set with internalLoadbalancer: haproxy; remove address, or remove internalLoadbalancer to use your own balancer at %s", e.Address)
	case e.Mode == EndpointKubeVIP && !e.Address.IsValid():
		d.errorf(path+".address", "is needed for kube-vip; give a free address in the control-plane hosts' subnet")
	case e.Mode == EndpointKubeVIP && owner.Name != "":
		d.errorf(path+".address", "%s is the address of %s; kube-vip needs one that no host has", e.Address, owner.Name)
	case e.Mode != "":
	case e.ExternalDNS && !d.stated[path+".domain"]:
		d.errorf(path+".domain", "is needed with externalDNS; give the name that your DNS resolves")
	case e.ExternalDNS, e.Address.IsValid() && !owner.Has(RoleControlPlane):
		e.Mode = EndpointExternal
	case owner.Name != "" && e.Port != 6443 && len(masters) > 1:
		// The API servers are on 6443, so this is the user's balancer on a control-plane host.
		e.Mode = EndpointExternal
	case len(masters) > 1 && !e.Address.IsValid():
		e.Mode = EndpointHAProxy
		d.warnf(path, "%d control-plane hosts have no balancer, so kk runs haproxy on each worker; set internalLoadbalancer: haproxy to agree, or address for your own", len(masters))
	default:
		e.Mode = EndpointSingle
		if len(masters) > 1 {
			d.warnf(path, "%d control-plane hosts have no balancer, so every node depends on %s; set internalLoadbalancer to haproxy or kube-vip, or address to your own balancer",
				len(masters), owner.Name)
		}
	}
	if !e.Address.IsValid() && e.Mode != EndpointExternal {
		e.Address = masters[0].InternalAddress
	}
	if e.Mode != EndpointKubeVIP && e.KubeVIP.Mode != KubeVIPARP {
		d.warnf(path+".kubevip", "has no effect without internalLoadbalancer: kube-vip")
	}
}

func (d *decoder) etcd(c *Cluster) {
	const path = "spec.etcd"
	e := &c.Etcd
	if e.Port == e.PeerPort && d.sound(path+".port", path+".peerPort") {
		d.errorf(path+".peerPort", "%d is also %s.port; use two ports", e.Port, path)
	}
	if e.ElectionTimeout < 5*e.HeartbeatInterval && d.sound(path+".electionTimeout", path+".heartbeatInterval") {
		d.errorf(path+".electionTimeout", "%s is too short for etcd to start; use at least five times heartbeatInterval, %s", e.ElectionTimeout, 5*e.HeartbeatInterval)
	}
	if !d.sound(path+".type", path+".external") || d.misread(path) {
		return
	}
	members, masters := c.RoleGroups[RoleEtcd], c.RoleGroups[RoleControlPlane]
	isMaster := func(name string) bool { return slices.Contains(masters, name) }
	switch {
	case !d.sound("spec.roleGroups") || len(masters) == 0:
	case e.Type == EtcdKubeKey && len(members) == 0:
		d.errorf("spec.roleGroups", "no host has the role etcd; list one or three, or set etcd.type: kubeadm to run etcd on the control plane")
	case e.Type == EtcdKubeKey && len(members)%2 == 0:
		d.warnf("spec.roleGroups.etcd", "%d etcd members survive no more failures than %d; use an odd number", len(members), len(members)-1)
	case e.Type == EtcdKubeadm && slices.ContainsFunc(members, func(name string) bool { return !isMaster(name) }):
		d.warnf("spec.roleGroups.etcd", "has no effect with etcd.type: kubeadm, which runs etcd on the control-plane hosts; remove it, or set etcd.type: kubekey")
	case e.Type == EtcdExternal && len(members) > 0:
		d.warnf("spec.roleGroups.etcd", "has no effect with etcd.type: external; remove it")
	}
	switch external := e.External; {
	case e.Type == EtcdExternal && len(external.Endpoints) == 0:
		d.errorf(path+".external.endpoints", "is needed with etcd.type: external; list the members' URLs")
	case e.Type != EtcdExternal && len(external.Endpoints) > 0:
		d.warnf(path+".external", "has no effect unless etcd.type is external")
	case (external.CertFile == "") != (external.KeyFile == ""):
		d.errorf(path+".external", "has only one of certFile and keyFile; give both or neither")
	}
}
