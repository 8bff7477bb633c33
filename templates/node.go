package templates

// What every node gets.
var (
	ContainerdUnit   = parse("containerd.service")
	ContainerdLimits = parse("containerd-limits.conf")
	ContainerdProxy  = parse("containerd-proxy.env")
	KubeadmStock     = parse("kubeadm-stock.yaml")
	ContainerdConfig = parse("containerd.toml")
	RegistryHosts    = parse("hosts.toml")
	Crictl           = parse("crictl.yaml")
	KubeletUnit      = parse("kubelet.service")
	KubeletDropIn    = parse("kubelet-kubeadm.conf")
)

// kubeadm's input.
var (
	KubeadmInit    = parse("kubeadm-init.yaml")
	KubeadmCluster = parse("kubeadm-cluster.yaml")
	KubeadmJoin    = parse("kubeadm-join.yaml")
	KubeadmApplied = parse("kubeadm-applied.yaml")
	KubeletConfig  = parse("kubelet.yaml")
	KubeProxy      = parse("kube-proxy.yaml")
	AuditPolicy    = parse("audit-policy.yaml")
	Admission      = parse("admission.yaml")
	JoinDiscovery  = parse("join-discovery.yaml")
)

// The built-in pod network.
var (
	BridgeConfig = parse("bridge.conflist")
	BridgeScript = parse("bridge.sh.tmpl")
	BridgeUnit   = parse("bridge.service")
)
