package templates

// Cluster DNS.
var (
	Corefile       = parse("Corefile")
	DNSConfigMap   = parse("dns-configmap.yaml")
	DNSService     = parse("dns-service.yaml")
	CoreDNS        = parse("coredns.yaml")
	CoreDNSBudget  = parse("coredns-budget.yaml")
	CoreDNSRestart = parse("coredns-restart.yaml")
	NodeLocalDNS   = parse("nodelocaldns.yaml")
)

// What goes with MetalLB's chart.
var (
	MetalLBNamespace = parse("metallb-namespace.yaml")
	MetalLBValues    = parse("metallb-values.yaml")
	MetalLBPool      = parse("metallb-pool.yaml")
	MetalLBGuard     = parse("metallb-guard.yaml")
)
