// Package config reads Cluster and Manifest files: it decodes them as people
// write them, fills in defaults, and reports every problem with its line.
//
// The struct tags drive the decoder, the JSON Schema and the reference in
// docs/: yaml is the key, default the value when the file is silent, unit the
// unit of a bare number, min and max its bounds, and check the rule for text.
package config

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// DefaultKubernetesVersion is installed when neither the file, a live cluster
// nor an artifact gives a version.
const DefaultKubernetesVersion = "v1.36.8"

// Cluster is a Cluster file as understood, with its defaults filled in.
type Cluster struct {
	Name string
	// Hosts are in the order of the file.
	Hosts []Host
	// RoleGroups maps each role to its hosts' names, with ranges expanded.
	RoleGroups   map[string][]string
	Endpoint     Endpoint
	System       System
	Kubernetes   Kubernetes
	Etcd         Etcd
	Network      Network
	DNS          DNS
	Storage      Storage
	Registry     Registry
	Addons       []Addon
	LoadBalancer LoadBalancer
	Distribution Delivery
	Warnings     []Problem
	// Dir is the file's folder. Paths on the workstation are already resolved against it.
	Dir string

	// stated holds the keys that the file gives a value.
	stated map[string]bool
	// hostVars and roleVars are by the host's and the role's name.
	hostVars, roleVars map[string]Node
}

// States reports whether the file gives a value to a key of its spec, such as kubernetes.maxPods,
// and does not leave it to the default. It needs [Options.MayBeAdopted].
func (c *Cluster) States(key string) bool { return c.stated["spec."+key] }

// HostsWith returns the hosts that have role, in the order of roleGroups.
func (c *Cluster) HostsWith(role string) []Host {
	rank := map[string]int{}
	for i, name := range c.RoleGroups[canonicalRole(role)] {
		rank[name] = i
	}
	var hosts []Host
	for _, h := range c.Hosts {
		if h.Has(role) {
			hosts = append(hosts, h)
		}
	}
	slices.SortStableFunc(hosts, func(a, b Host) int { return cmp.Compare(rank[a.Name], rank[b.Name]) })
	return hosts
}

// Secrets returns every secret in the file, for masking.
func (c *Cluster) Secrets() []secret.Value {
	all := []secret.Value{c.System.Proxy.HTTP, c.System.Proxy.HTTPS}
	for _, h := range c.Hosts {
		all = append(all, h.Password, h.SudoPassword, h.PrivateKey, h.Passphrase)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Registry.Auths)) {
		all = append(all, c.Registry.Auths[name].Password)
	}
	return slices.DeleteFunc(all, secret.Value.IsZero)
}

// EndpointMode says how nodes reach the API servers.
type EndpointMode string

// The endpoint modes.
const (
	EndpointSingle   EndpointMode = "single"   // one control-plane host's own address
	EndpointHAProxy  EndpointMode = "haproxy"  // a proxy on each worker
	EndpointKubeVIP  EndpointMode = "kube-vip" // an address that moves between control-plane hosts
	EndpointExternal EndpointMode = "external" // the user's own balancer or DNS name
)

// Endpoint is the controlPlaneEndpoint section.
type Endpoint struct {
	Mode   EndpointMode `yaml:"internalLoadbalancer"`
	Domain string       `yaml:"domain" default:"lb.kubesphere.local" check:"domain"`
	// Address is the VIP, the balancer's address, or else the first
	// control-plane host's. It is zero only with ExternalDNS.
	Address     netip.Addr `yaml:"address"`
	Port        int        `yaml:"port" default:"6443" min:"1" max:"65535"`
	ExternalDNS bool       `yaml:"externalDNS"`
	KubeVIP     KubeVIP    `yaml:"kubevip"`
}

// KubeVIPMode says how kube-vip announces its address.
type KubeVIPMode string

// The kube-vip modes.
const (
	KubeVIPARP KubeVIPMode = "ARP"
	KubeVIPBGP KubeVIPMode = "BGP"
)

// KubeVIP holds kube-vip's settings.
type KubeVIP struct {
	Mode KubeVIPMode `yaml:"mode" default:"ARP"`
}

// System is the system section: what is done to each host's OS.
type System struct {
	// NTPServers are addresses, DNS names or names of hosts in the file.
	NTPServers         []string `yaml:"ntpServers" check:"host"`
	Timezone           string   `yaml:"timezone" check:"timezone"`
	RPMs               []string `yaml:"rpms" check:"package"`
	Debs               []string `yaml:"debs" check:"package"`
	PreInstall         []Script `yaml:"preInstall"`
	PostClusterInstall []Script `yaml:"postClusterInstall"`
	PostInstall        []Script `yaml:"postInstall"`
	SkipConfigureOS    bool     `yaml:"skipConfigureOS"`
	Proxy              Proxy    `yaml:"proxy"`
	SELinux            SELinux  `yaml:"selinux"`
}

// SELinux is what becomes of it on the nodes that have it. Empty means permissive.
type SELinux string

// The modes of SELinux.
const (
	SELinuxPermissive SELinux = "permissive"
	SELinuxEnforcing  SELinux = "enforcing"
)

// Delivery is how programs and images reach the hosts. Empty means auto.
type Delivery string

// The values of the key distribution.
const (
	DistributionAuto   Delivery = "auto"
	DistributionDirect Delivery = "direct"
	DistributionRelay  Delivery = "relay"
)

// Proxy is the web proxy through which the nodes pull images. Its URLs may hold a login.
type Proxy struct {
	HTTP    secret.Value `yaml:"http"`
	HTTPS   secret.Value `yaml:"https"`
	NoProxy []string     `yaml:"noProxy" check:"bypass"`
}

// IsZero reports whether there is no proxy.
func (p Proxy) IsZero() bool { return p.HTTP.IsZero() && p.HTTPS.IsZero() }

// Script is a hook.
type Script struct {
	Name string `yaml:"name"`
	Bash string `yaml:"bash" check:"text"`
	// Role selects the hosts; empty means all.
	Role string `yaml:"role"`
	// Materials are files and folders on the workstation.
	Materials []string `yaml:"materials" check:"local"`
}

// Storage is the storage section.
type Storage struct {
	// Local is what --with-local-storage sets.
	Local   bool    `yaml:"local"`
	OpenEBS OpenEBS `yaml:"openebs"`
}

// OpenEBS holds the settings of local volumes, under KubeKey's name for them.
type OpenEBS struct {
	BasePath string `yaml:"basePath" default:"/var/openebs/local" check:"path"`
}
