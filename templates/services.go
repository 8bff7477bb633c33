package templates

// Cluster DNS.
var (
	Corefile       = parse("Corefile")
	DNSConfigMap   = parse("dns-configmap.yaml")
	DNSService     = parse("dns-service.yaml")
	CoreDNS        = parse("coredns.yaml")
	CoreDNSRestart = parse("coredns-restart.yaml")
	NodeLocalDNS   = parse("nodelocaldns.yaml")
)
