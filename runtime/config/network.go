package config

import (
	"net/netip"
	"time"
)

// NetworkPlugin is the pod network.
type NetworkPlugin string

// The network plugins.
const (
	PluginBridge  NetworkPlugin = "bridge"
	PluginCalico  NetworkPlugin = "calico"
	PluginFlannel NetworkPlugin = "flannel"
	PluginCilium  NetworkPlugin = "cilium"
	PluginNone    NetworkPlugin = "none"
)

// Network is the network section.
type Network struct {
	Plugin NetworkPlugin `yaml:"plugin" default:"calico"`
	// PodCIDRs and ServiceCIDRs hold an IPv4 range, then an IPv6 one for dual stack.
	PodCIDRs     []netip.Prefix `yaml:"kubePodsCIDR" default:"10.233.64.0/18"`
	ServiceCIDRs []netip.Prefix `yaml:"kubeServiceCIDR" default:"10.233.0.0/18"`
	Calico       Calico         `yaml:"calico"`
	Flannel      Flannel        `yaml:"flannel"`
}

// Encapsulation says when Calico tunnels traffic.
type Encapsulation string

// The encapsulation modes.
const (
	EncapsulateAlways      Encapsulation = "Always"
	EncapsulateCrossSubnet Encapsulation = "CrossSubnet"
	EncapsulateNever       Encapsulation = "Never"
)

// Calico holds Calico's settings. At most one of IPIPMode and VXLANMode is not Never.
type Calico struct {
	IPIPMode              Encapsulation    `yaml:"ipipMode" default:"Always"`
	VXLANMode             Encapsulation    `yaml:"vxlanMode" default:"Never"`
	VethMTU               int              `yaml:"vethMTU" max:"65535"`
	IPAutoDetectionMethod string           `yaml:"ipAutoDetectionMethod"`
	IPv4NATOutgoing       bool             `yaml:"ipv4NatOutgoing" default:"true"`
	IPv6NATOutgoing       bool             `yaml:"ipv6NatOutgoing"`
	DefaultIPPool         bool             `yaml:"defaultIPPOOL" default:"true"`
	Typha                 CalicoTypha      `yaml:"typha"`
	Controller            CalicoController `yaml:"controller"`
}

// CalicoTypha holds the settings of Calico's Typha.
type CalicoTypha struct {
	Enabled      bool              `yaml:"enabled"`
	Replicas     int               `yaml:"replicas"`
	NodeSelector map[string]string `yaml:"nodeSelector" keys:"labelKey" check:"labelValue"`
}

// CalicoController holds the settings of Calico's kube-controllers.
type CalicoController struct {
	Replicas     int               `yaml:"replicas"`
	NodeSelector map[string]string `yaml:"nodeSelector" keys:"labelKey" check:"labelValue"`
}

// Flannel holds Flannel's settings.
type Flannel struct {
	BackendMode   string `yaml:"backendMode" default:"vxlan"`
	DirectRouting bool   `yaml:"directRouting"`
}

// DNS is the dns section.
type DNS struct {
	// ClusterIP is zero when the file is silent: it is then the service network plus 3.
	ClusterIP          netip.Addr `yaml:"clusterIP"`
	KeepKubeDNSService bool       `yaml:"keepKubeDNSService" default:"true"`
	// EtcHosts is served to pods and NodeEtcHosts goes into each node's
	// /etc/hosts. Both hold only lines of "ADDRESS NAME...", each with its newline.
	EtcHosts     string       `yaml:"dnsEtcHosts" check:"hostsFile"`
	NodeEtcHosts string       `yaml:"nodeEtcHosts" check:"hostsFile"`
	CoreDNS      CoreDNS      `yaml:"coredns"`
	NodeLocalDNS NodeLocalDNS `yaml:"nodelocaldns"`
}

// CoreDNS holds the settings of the cluster's DNS server.
type CoreDNS struct {
	// AdditionalConfigs and RewriteBlock are Corefile text whose braces balance.
	AdditionalConfigs string `yaml:"additionalConfigs" check:"corefile"`
	RewriteBlock      string `yaml:"rewriteBlock" check:"corefile"`
	// UpstreamDNSServers are ADDRESS[:PORT], with or without dns:// or tls://, or a path.
	UpstreamDNSServers []string       `yaml:"upstreamDNSServers" check:"nameserver"`
	ExternalZones      []ExternalZone `yaml:"externalZones"`
}

// NodeLocalDNS holds the settings of the DNS cache on each node.
type NodeLocalDNS struct {
	ExternalZones []ExternalZone `yaml:"externalZones"`
}

// ExternalZone sends some zones to their own name servers.
type ExternalZone struct {
	// Zones are NAME[:PORT].
	Zones       []string `yaml:"zones" check:"zone"`
	Nameservers []string `yaml:"nameservers" check:"nameserver"`
	// Cache is in seconds.
	Cache int `yaml:"cache" default:"30"`
	// Rewrite holds the arguments of rewrite rules, one rule an item.
	Rewrite []string `yaml:"rewrite" check:"rewrite"`
}

// LoadBalancerType says what gives LoadBalancer Services their addresses.
type LoadBalancerType string

// The load balancer types.
const (
	LoadBalancerMetalLB LoadBalancerType = "metallb"
	LoadBalancerCloud   LoadBalancerType = "cloud"
	LoadBalancerNone    LoadBalancerType = "none"
)

// LoadBalancer is the loadBalancer section.
type LoadBalancer struct {
	// Type is none when the section is absent.
	Type LoadBalancerType `yaml:"type" default:"metallb"`
	// Addresses is empty when kk is to choose.
	Addresses []AddressRange `yaml:"addresses"`
	// Version is the chart's, without a leading v, or empty when the file is silent.
	Version            string        `yaml:"version" check:"chartVersion"`
	Namespace          string        `yaml:"namespace" default:"metallb-system" check:"label"`
	ChartRepo          string        `yaml:"chartRepo" default:"https://metallb.github.io/metallb" check:"repo"`
	EnforcePodSecurity bool          `yaml:"enforcePodSecurity" default:"true"`
	Affinity           Object        `yaml:"affinity"`
	Tolerations        []Object      `yaml:"tolerations"`
	Values             Object        `yaml:"values"`
	Wait               bool          `yaml:"wait" default:"true"`
	Timeout            time.Duration `yaml:"timeout" default:"5m" unit:"s" min:"1"`
}
