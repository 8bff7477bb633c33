package config

import (
	"cmp"
	"net/netip"
)

// Summary is a Cluster file in short, without secrets, as kk validate prints it.
type Summary struct {
	Name              string          `json:"name"`
	KubernetesVersion string          `json:"kubernetesVersion"`
	Endpoint          EndpointSummary `json:"endpoint"`
	Hosts             []HostSummary   `json:"hosts"`
	Warnings          []string        `json:"warnings"`
}

// EndpointSummary is the API endpoint in a [Summary].
type EndpointSummary struct {
	Mode    EndpointMode `json:"mode"`
	Domain  string       `json:"domain"`
	Address netip.Addr   `json:"address"`
	Port    int          `json:"port"`
}

// HostSummary is a host in a [Summary].
type HostSummary struct {
	Name            string     `json:"name"`
	Address         string     `json:"address"`
	InternalAddress netip.Addr `json:"internalAddress"`
	Port            int        `json:"port"`
	User            string     `json:"user"`
	Roles           []string   `json:"roles"`
}

// Summary returns the cluster in short. Where the file leaves the version, a
// port or a user to be decided later, it shows the last resort.
func (c *Cluster) Summary() Summary {
	s := Summary{
		Name:              c.Name,
		KubernetesVersion: cmp.Or(c.Kubernetes.Version, DefaultKubernetesVersion),
		Endpoint:          EndpointSummary{c.Endpoint.Mode, c.Endpoint.Domain, c.Endpoint.Address, c.Endpoint.Port},
		Hosts:             []HostSummary{},
		Warnings:          []string{},
	}
	for _, h := range c.Hosts {
		s.Hosts = append(s.Hosts, HostSummary{
			Name:            h.Name,
			Address:         h.Address,
			InternalAddress: h.InternalAddress,
			Port:            cmp.Or(h.Port, 22),
			User:            cmp.Or(h.User, "root"),
			Roles:           append([]string{}, h.Roles...),
		})
	}
	for _, w := range c.Warnings {
		s.Warnings = append(s.Warnings, w.String())
	}
	return s
}
