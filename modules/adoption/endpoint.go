package adoption

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// describeEndpoint goes by the administrator's kubeconfig, and by what its name means on a node that does not serve it.
func (d *Description) describeEndpoint() {
	e := &d.Settings.Endpoint
	name, port, _ := net.SplitHostPort(d.first.Found.Server)
	if d.Live != nil && d.Live.Endpoint != "" {
		name, _, _ = strings.Cut(d.Live.Endpoint, ":")
	}
	e.Port = number(port, d.APIPort)
	if net.ParseIP(name) != nil {
		d.Server, e.Address = name, name
		d.unexpressed("The nodes know the API by its address, %s, and by no name. That stays so, and cannot change.", name)
		return
	}
	e.Domain = name
	witness := d.first
	if workers := d.those(func(h *Host) bool { return h.KubeletConfig != "" && h.Pod(apiServer).Name == "" }); len(workers) > 0 {
		witness = workers[0]
	}
	address := resolve(witness.EtcHosts, name)
	switch vip := d.first.Pod("kube-vip"); {
	case witness.Pod("haproxy").Name != "" || (address.IsLoopback() && witness == d.first):
		e.Balancer, d.HAProxyImage = config.EndpointHAProxy, witness.Pod("haproxy").Image
	case vip.Name != "" && vipAddress(vip) != "":
		e.Balancer, e.Address = config.EndpointKubeVIP, vipAddress(vip)
	case address.IsValid():
		e.Address = address.String()
	default:
		e.ExternalDNS = true
	}
	d.Settings.DNS.NodeEtcHosts = d.otherLines(name)
}

func vipAddress(vip Pod) (address string) {
	for _, v := range vip.Env {
		if v.Name == "address" || v.Name == "vip_address" {
			address = v.Value
		}
	}
	return address
}

// resolve returns the first address that a hosts file gives a name.
func resolve(hosts, name string) netip.Addr {
	for line := range strings.Lines(hosts) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(fields[1:], name) {
			address, _ := netip.ParseAddr(fields[0])
			return address
		}
	}
	return netip.Addr{}
}

// otherLines returns those of KubeKey's block that name neither a host nor the API, such as a registry's.
func (d *Description) otherLines(domain string) string {
	var lines strings.Builder
	for _, block := range hostos.KubeKeysHosts.FindAllStringSubmatch(d.first.EtcHosts, -1) {
		for line := range strings.Lines(block[1]) {
			fields := strings.Fields(line)
			isHost := len(fields) == 3 && fields[1] == fields[2]+"."+d.Settings.Kubernetes.ClusterName
			if len(fields) > 1 && !isHost && fields[1] != domain {
				lines.WriteString(strings.Join(fields, " ") + "\n")
			}
		}
	}
	return lines.String()
}

// describeNames keeps those in the API's certificates that neither kubeadm nor kk would put there.
func (d *Description) describeNames() {
	k, e := &d.Settings.Kubernetes, d.Settings.Endpoint
	given := []string{"localhost", "127.0.0.1", e.Domain, e.Address, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + parseKubelet(d.first.KubeletConfig).Domain}
	services, _, _ := strings.Cut(d.Settings.Network.Services, ",")
	if network, err := netip.ParsePrefix(services); err == nil {
		given = append(given, network.Masked().Addr().Next().String())
	}
	var names []string
	for _, h := range d.controlPlanes() {
		given = append(given, h.Name, h.Name+"."+k.ClusterName, h.InternalAddress.String())
		if cert := pki.First([]byte(h.APICert)); cert != nil {
			names = append(names, cert.DNSNames...)
			for _, ip := range cert.IPAddresses {
				names = append(names, ip.String())
			}
		}
	}
	slices.Sort(names)
	k.ExtraNames = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return slices.Contains(given, name) && !slices.Contains(d.file.Kubernetes.APIServerCertExtraSANs, name)
	})
}
