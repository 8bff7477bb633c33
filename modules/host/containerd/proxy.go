package containerd

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

// proxyPath is apart from the unit, whose variables any user can read.
const proxyPath = "/etc/containerd/proxy.env"

func proxyFile(spec cluster.Spec) action.Copy {
	p := spec.System.Proxy
	var variables []config.EnvVar
	for _, v := range []config.EnvVar{{Name: "http_proxy", Value: p.HTTP.Reveal()}, {Name: "https_proxy", Value: p.HTTPS.Reveal()}, {Name: "no_proxy", Value: strings.Join(direct(spec), ",")}} {
		// Either spelling may come from systemd, and programs differ in which they prefer.
		variables = append(variables, v, config.EnvVar{Name: strings.ToUpper(v.Name), Value: v.Value})
	}
	file := action.Template{Template: templates.ContainerdProxy, Data: variables, Dest: proxyPath, Mode: 0o600, Scope: cluster.ContainerdScope}.Copy()
	file.Secret = true
	return file
}

// direct lists what is reached without the proxy. The hosts go by their subnets, so that one more restarts no other.
func direct(spec cluster.Spec) []string {
	all := []string{"localhost", "127.0.0.1", "::1", ".svc", "." + spec.Kubernetes.DNSDomain, "." + spec.Kubernetes.ClusterName, spec.Endpoint.Domain}
	networks := slices.Concat(spec.Network.PodCIDRs, spec.Network.ServiceCIDRs)
	addresses := []netip.Addr{spec.Endpoint.Address}
	for _, h := range spec.Hosts {
		addresses = append(addresses, h.InternalAddress, h.InternalAddressIPv6)
	}
	for _, address := range slices.DeleteFunc(addresses, func(a netip.Addr) bool { return !a.IsValid() }) {
		bits := 64
		if address.Is4() {
			bits = 24
		}
		networks = append(networks, netip.PrefixFrom(address, bits).Masked())
	}
	for _, network := range networks {
		all = append(all, network.String())
	}
	if len(spec.HostsWith(config.RoleRegistry)) > 0 && spec.Pulls() {
		registry, _, _ := strings.Cut(spec.Registry.PrivateRegistry, "/")
		all = append(all, registry)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(all, spec.System.Proxy.NoProxy...))))
}
