package metallb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	guardName = "kubekeel-node-ports"
	// policiesStable is the first Kubernetes minor with ValidatingAdmissionPolicy v1.
	policiesStable = 30
	kubeletPort    = 10250
)

var guardObjects = []kube.Ref{
	{GroupVersion: "admissionregistration.k8s.io/v1", Plural: "validatingadmissionpolicybindings", Name: guardName},
	{GroupVersion: "admissionregistration.k8s.io/v1", Plural: "validatingadmissionpolicies", Name: guardName},
}

func (m *MetalLB) hasPolicies() bool {
	v, err := cluster.Release(m.want.Live.Version)
	return err != nil || v.Minor() >= policiesStable
}

// planGuard lists the ports of the pool's owner, and refuses what the guard would come too late for.
func (m *MetalLB) planGuard(ctx context.Context, rt *runtime.Runtime) error {
	owner := m.pool.owner
	if m.want.Live != nil && !m.hasPolicies() {
		return refusal.New(examples, "Kubernetes %s has no ValidatingAdmissionPolicy to keep Services off the ports of %s, so its address cannot be the pool", m.want.Live.Version, owner.name)
	}
	m.ports = []int{22, m.want.APIPort(), m.want.Etcd.Port, m.want.Etcd.PeerPort, kubeletPort}
	for _, h := range rt.Role(config.RoleKubernetes) {
		if !slices.Contains(owner.addresses, h.InternalAddress) {
			continue
		}
		// The file's port may be a forwarded one, and may not know a foreign cluster's.
		listeners := m.hosts.Get(h).listeners
		m.ports = slices.Concat(m.ports, listeners["sshd"], []int{cmp.Or(h.Port, 22)})
		if m.want.Foreign {
			m.ports = slices.Concat(m.ports, listeners["kube-apiserver"], listeners["etcd"], listeners["kubelet"])
		}
	}
	slices.Sort(m.ports)
	m.ports = slices.Compact(m.ports)

	if len(m.pool.ranges) > len(m.pool.ownersAddresses()) {
		report.Warnf(ctx, "%s alone announces the whole pool, since its own address is in it\n  Leave that address out, so that the others can move between nodes.", owner.name)
	}
	return errors.Join(refuseClashes(m.found.services, m.pool, m.ports), refuseAdvertisements(m.found.advertisements, m.pool, m.want.LoadBalancer.Namespace))
}

// refuseClashes applies the guard's rule to the Services that are already there.
func refuseClashes(services []kube.Service, p pool, ports []int) error {
	var errs []error
	for _, s := range services {
		for _, port := range s.Spec.Ports {
			if port.Protocol == "TCP" && slices.Contains(ports, port.Port) && mayGet(s, p.ownersAddresses()) {
				errs = append(errs, refusal.New("Change that Service's port or type, or give free addresses in loadBalancer.addresses.",
					"%s would take port %d of %s, whose own address is the pool", s.Object, port.Port, p.owner.name))
			}
		}
	}
	return errors.Join(errs...)
}

// mayGet reports whether a Service has one of the addresses, or asks for nothing else.
func mayGet(s kube.Service, addresses []netip.Addr) bool {
	among := func(text string) bool {
		a, err := netip.ParseAddr(strings.TrimSpace(text))
		return err == nil && slices.Contains(addresses, a)
	}
	for _, ingress := range s.Status.LoadBalancer.Ingress {
		if among(ingress.IP) {
			return true
		}
	}
	note := func(name string) string {
		return cmp.Or(s.Metadata.Annotations["metallb.io/"+name], s.Metadata.Annotations["metallb.universe.tf/"+name])
	}
	asked := cmp.Or(note("loadBalancerIPs"), s.Spec.LoadBalancerIP)
	return s.Spec.LoadBalancerClass == "" && cmp.Or(note("address-pool"), poolName) == poolName &&
		(asked == "" || slices.ContainsFunc(strings.Split(asked, ","), among))
}

// refuseAdvertisements catches one of the user's that lets every node answer for the pool.
func refuseAdvertisements(advertisements []resource, p pool, namespace string) error {
	for _, a := range advertisements {
		everyPool := len(a.Spec.IPAddressPools)+len(a.Spec.IPAddressPoolSelectors) == 0
		if a.Metadata.Namespace == namespace && a.Metadata.Name != poolName && len(a.Spec.NodeSelectors) == 0 &&
			(everyPool || slices.Contains(a.Spec.IPAddressPools, poolName)) {
			return refusal.New("List only your own pools in its ipAddressPools, or give loadBalancer.addresses.",
				"%s lets any node answer for the address of %s, which is the pool", a.Object, p.owner.name)
		}
	}
	return nil
}

func (m *MetalLB) guard(*runtime.Host) kube.Apply {
	data := struct {
		Name, Pool, Message string
		Addresses           []netip.Addr
		Ports               []int
	}{
		Name: guardName, Pool: poolName, Addresses: m.pool.ownersAddresses(), Ports: m.ports,
		Message: fmt.Sprintf("a LoadBalancer Service gets the address of %s, which needs the TCP ports %v for SSH, the API, etcd and the kubelet; use another port",
			m.pool.owner.name, m.ports),
	}
	return kube.Apply{API: m.api, Manifest: kube.Manifest("metallb-guard.yaml", templates.MetalLBGuard, data), Missing: m.want.Live == nil}
}
