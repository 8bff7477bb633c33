package cis

import (
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Benchmark is the release whose numbers the controls have.
const Benchmark = "CIS Kubernetes Benchmark 1.12"

// control is one of the benchmark's, in kk's words.
type control struct {
	id, demand string
	// check is nil where only a person can judge.
	check check
	// excuse, if set, is why profile: cis does not meet it.
	excuse string
}

// section is the controls for the hosts of one role, or with no role for those of etcd.
type section struct {
	role string
	// automated is as the benchmark has it. Only those controls can fail.
	automated bool
	controls  []control
}

func api(name string) flag  { return flag{apiServer, name} }
func etcd(name string) flag { return flag{"etcd", name} }

var (
	admins   = at(folder+"admin.conf", folder+"super-admin.conf")
	enabled  = api("enable-admission-plugins")
	disabled = api("disable-admission-plugins")
	modesOf  = api("authorization-mode")
)

var sections = []section{
	{config.RoleControlPlane, true, []control{
		{id: "1.1.1", demand: "Only root reads the API server's manifest", check: at(manifest(apiServer)).atMost(0o600)},
		{id: "1.1.2", demand: "root owns it", check: at(manifest(apiServer)).belongTo("root")},
		{id: "1.1.3", demand: "Only root reads the controller manager's manifest", check: at(manifest(controllerManager)).atMost(0o600)},
		{id: "1.1.4", demand: "root owns it", check: at(manifest(controllerManager)).belongTo("root")},
		{id: "1.1.5", demand: "Only root reads the scheduler's manifest", check: at(manifest(scheduler)).atMost(0o600)},
		{id: "1.1.6", demand: "root owns it", check: at(manifest(scheduler)).belongTo("root")},
		{id: "1.1.13", demand: "Only root reads the administrators' kubeconfigs", check: admins.atMost(0o600)},
		{id: "1.1.14", demand: "root owns them", check: admins.belongTo("root")},
		{id: "1.1.15", demand: "Only root reads the scheduler's kubeconfig", check: at(folder + "scheduler.conf").atMost(0o600)},
		{id: "1.1.16", demand: "root owns it", check: at(folder + "scheduler.conf").belongTo("root")},
		{id: "1.1.17", demand: "Only root reads the controller manager's kubeconfig", check: at(folder + "controller-manager.conf").atMost(0o600)},
		{id: "1.1.18", demand: "root owns it", check: at(folder + "controller-manager.conf").belongTo("root")},
		{id: "1.1.19", demand: "root owns all certificates and keys", check: inPKI("").belongTo("root")},
		{id: "1.2.2", demand: "No login comes from a file of tokens", check: api("token-auth-file").is("")},
		{id: "1.2.4", demand: "The API server shows kubelets a certificate", check: areSet(apiServer, "kubelet-client-certificate", "kubelet-client-key")},
		{id: "1.2.5", demand: "It verifies theirs", check: api("kubelet-certificate-authority").isSet()},
		{id: "1.2.6", demand: "Not every request is allowed", check: modesOf.omits("AlwaysAllow")},
		{id: "1.2.7", demand: "A kubelet reads only what its node needs", check: modesOf.lists("Node")},
		{id: "1.2.8", demand: "RBAC is on", check: modesOf.lists("RBAC")},
		{id: "1.2.10", demand: "Not every object is admitted", check: enabled.omits("AlwaysAdmit")},
		{id: "1.2.12", demand: "Each pod gets a service account", check: disabled.omits("ServiceAccount")},
		{id: "1.2.13", demand: "A namespace that is going takes no objects", check: disabled.omits("NamespaceLifecycle")},
		{id: "1.2.14", demand: "A kubelet changes only its own node", check: enabled.lists("NodeRestriction")},
		{id: "1.2.15", demand: "The API server serves no profiles", check: api("profiling").is("false")},
		{id: "1.2.16", demand: "There is an audit log", check: api("audit-log-path").isSet()},
		{id: "1.2.17", demand: "It is kept for 30 days", check: api("audit-log-maxage").atLeast(30)},
		{id: "1.2.18", demand: "Ten of its files are kept", check: api("audit-log-maxbackup").atLeast(10)},
		{id: "1.2.19", demand: "Each takes 100 MB", check: api("audit-log-maxsize").atLeast(100)},
		{id: "1.2.21", demand: "A deleted account's tokens cease to work", check: api("service-account-lookup").is("", "true")},
		{id: "1.2.22", demand: "Tokens are checked with a key of their own", check: api("service-account-key-file").isSet()},
		{id: "1.2.23", demand: "The API server shows etcd a certificate", check: areSet(apiServer, "etcd-certfile", "etcd-keyfile")},
		{id: "1.2.24", demand: "It serves with a certificate that it was given", check: areSet(apiServer, "tls-cert-file", "tls-private-key-file")},
		{id: "1.2.25", demand: "It verifies its clients' certificates", check: api("client-ca-file").isSet()},
		{id: "1.2.26", demand: "It verifies etcd's", check: api("etcd-cafile").isSet()},
		{id: "1.2.30", demand: "Pods' tokens do not outlast their stated time", check: api("service-account-extend-token-expiration").is("false")},
		{id: "1.3.2", demand: "The controller manager serves no profiles", check: flag{controllerManager, "profiling"}.is("false")},
		{id: "1.3.3", demand: "Each controller has its own account", check: flag{controllerManager, "use-service-account-credentials"}.is("true")},
		{id: "1.3.4", demand: "It signs tokens with a key of their own", check: flag{controllerManager, "service-account-private-key-file"}.isSet()},
		{id: "1.3.5", demand: "Pods get the CA that verifies the API", check: flag{controllerManager, "root-ca-file"}.isSet()},
		{id: "1.3.6", demand: "Kubelets may renew their serving certificates", check: flag{controllerManager, "feature-gates"}.omits("RotateKubeletServerCertificate=false")},
		{id: "1.3.7", demand: "The controller manager listens on loopback only", check: flag{controllerManager, "bind-address"}.is("127.0.0.1")},
		{id: "1.4.1", demand: "The scheduler serves no profiles", check: flag{scheduler, "profiling"}.is("false")},
		{id: "1.4.2", demand: "It listens on loopback only", check: flag{scheduler, "bind-address"}.is("127.0.0.1")},
	}},
	{"", true, []control{
		{id: "1.1.7", demand: "Only root reads etcd's manifest or settings", check: selection(etcdSettings).atMost(0o600)},
		{id: "1.1.8", demand: "root owns that", check: selection(etcdSettings).belongTo("root")},
		{id: "1.1.11", demand: "Only its owner enters etcd's data folder", check: selection(etcdData).atMost(0o700)},
		{id: "1.1.12", demand: "The user etcd owns it", check: selection(etcdData).belongTo("etcd")},
		{id: "2.1", demand: "etcd serves clients over TLS", check: areSet("etcd", "cert-file", "key-file")},
		{id: "2.2", demand: "It demands their certificates", check: etcd("client-cert-auth").is("true")},
		{id: "2.3", demand: "It does not sign its own for them", check: etcd("auto-tls").is("", "false")},
		{id: "2.4", demand: "Its members talk over TLS", check: areSet("etcd", "peer-cert-file", "peer-key-file")},
		{id: "2.5", demand: "They demand each other's certificates", check: etcd("peer-client-cert-auth").is("true")},
		{id: "2.6", demand: "They do not sign their own", check: etcd("peer-auto-tls").is("", "false")},
	}},
	{config.RoleKubernetes, true, []control{
		{id: "4.1.1", demand: "Only root reads the kubelet's unit", check: at(kubeletUnits[:2]...).atMost(0o600)},
		{id: "4.1.2", demand: "root owns it", check: at(kubeletUnits...).belongTo("root")},
		{id: "4.1.5", demand: "Only root reads the kubelet's kubeconfig", check: at(folder + "kubelet.conf").atMost(0o600)},
		{id: "4.1.6", demand: "root owns it", check: at(folder + "kubelet.conf").belongTo("root")},
		{id: "4.1.9", demand: "Only root reads the kubelet's configuration", check: at(kubeletConfig).atMost(0o600)},
		{id: "4.1.10", demand: "root owns it", check: at(kubeletConfig).belongTo("root")},
		{id: "4.2.1", demand: "The kubelet turns anonymous requests away", check: kubelet("authentication.anonymous", func(k kubeletSettings) bool { return !k.Authentication.Anonymous.Enabled })},
		{id: "4.2.2", demand: "It asks the API who may do what", check: kubelet("authorization.mode", func(k kubeletSettings) bool { return k.Authorization.Mode == "Webhook" })},
		{id: "4.2.3", demand: "It verifies its clients' certificates", check: kubelet("clientCAFile", func(k kubeletSettings) bool { return k.Authentication.X509.ClientCAFile != "" })},
		{id: "4.2.6", demand: "It keeps its own iptables chains", check: kubelet("makeIPTablesUtilChains", func(k kubeletSettings) bool { return k.MakeIPTablesUtilChains })},
		{id: "4.2.10", demand: "It renews its client certificate", check: kubelet("rotateCertificates", func(k kubeletSettings) bool { return k.RotateCertificates })},
		{id: "4.3.1", demand: "kube-proxy serves its metrics on loopback only", check: metricsAreLocal},
	}},

	{config.RoleControlPlane, false, []control{
		{id: "1.1.9", demand: "Only root reads the pod network's files"},
		{id: "1.1.10", demand: "root owns them"},
		{id: "1.1.20", demand: "Only root changes a certificate", check: inPKI(".crt").atMost(0o644)},
		{id: "1.1.21", demand: "Only root reads a key", check: inPKI(".key").atMost(0o600)},
		{"1.2.1", "The API turns anonymous requests away", api("anonymous-auth").is("false"), "the kubelet's probes have no login; RBAC gives anonymous users only health, version and cluster-info"},
		{"1.2.3", "No Service claims an external IP", enabled.lists("DenyServiceExternalIPs"), "it would refuse Services that sites have; add it to enable-admission-plugins if yours has none"},
		{"1.2.9", "Events are limited in rate", enabled.lists("EventRateLimit"), "the plugin is alpha, and its limits depend on the site"},
		{"1.2.11", "Every start of a pod pulls its image", enabled.lists("AlwaysPullImages"), "without a registry no pod could start"},
		{id: "1.2.20", demand: "The timeout of requests suits the site"},
		{id: "1.2.27", demand: "Secrets are encrypted in etcd", check: api(cluster.EncryptionFlag).isSet()},
		{id: "1.2.28", demand: "Their cipher is a strong one, as kk's secretbox is", check: api(cluster.EncryptionFlag).is(cluster.EncryptionPath)},
		{id: "1.2.29", demand: "The API server offers only strong ciphers", check: api("tls-cipher-suites").holds(func(v string) bool { return areStrong(strings.Split(v, ",")) })},
		{id: "1.3.1", demand: "Pods that have ended are cleared away", check: flag{controllerManager, "terminated-pod-gc-threshold"}.isSet()},
		{id: "3.1", demand: "People log in with neither certificates nor accounts' tokens"},
		{id: "3.2.1", demand: "There is an audit policy", check: api("audit-policy-file").isSet()},
		{id: "3.2.2", demand: "It covers what matters to the site"},
		{id: "5.1", demand: "Roles grant no more than is needed"},
		{id: "5.2", demand: "Pod Security admission turns a privileged pod away", check: refusesPrivileged},
		{id: "5.3", demand: "Namespaces have network policies, and the pod network enforces them"},
		{id: "5.4", demand: "Workloads handle their Secrets with care"},
		{id: "5.5", demand: "Images' origin is checked at admission"},
		{id: "5.6", demand: "Workloads have namespaces and security contexts of their own"},
	}},
	{"", false, []control{
		{id: "2.7", demand: "etcd has a CA of its own", check: etcd("trusted-ca-file").holds(func(v string) bool { return v != "" && v != folder+"pki/ca.crt" })},
	}},
	{config.RoleKubernetes, false, []control{
		{id: "4.1.3", demand: "Only root reads kube-proxy's kubeconfig, which here is a ConfigMap"},
		{id: "4.1.4", demand: "root owns it"},
		{id: "4.1.7", demand: "Only root changes the kubelet's CA", check: at(folder + "pki/ca.crt").atMost(0o644)},
		{id: "4.1.8", demand: "root owns it", check: at(folder + "pki/ca.crt").belongTo("root")},
		{id: "4.2.4", demand: "The kubelet has no port without a login", check: kubelet("readOnlyPort", func(k kubeletSettings) bool { return k.ReadOnlyPort == 0 })},
		{id: "4.2.5", demand: "Idle streams are closed", check: kubelet("streamingConnectionIdleTimeout", func(k kubeletSettings) bool { return k.StreamingConnectionIdleTimeout != "0s" })},
		{"4.2.7", "The node goes by its host's own name", flag{"kubelet", "hostname-override"}.is(""), "kk gives the host and the node the same name, and certificates have that one"},
		{id: "4.2.8", demand: "The rate of events suits the site"},
		{id: "4.2.9", demand: "The kubelet serves with a certificate from the cluster's CA", check: kubelet("serverTLSBootstrap", func(k kubeletSettings) bool { return k.ServerTLSBootstrap })},
		{id: "4.2.11", demand: "It renews that", check: kubelet("serverTLSBootstrap", func(k kubeletSettings) bool { return k.ServerTLSBootstrap })},
		{id: "4.2.12", demand: "It offers only strong ciphers", check: kubelet("tlsCipherSuites", func(k kubeletSettings) bool { return areStrong(k.TLSCipherSuites) })},
		{id: "4.2.13", demand: "A pod's processes are limited", check: kubelet("podPidsLimit", func(k kubeletSettings) bool { return k.PodPidsLimit > 0 })},
		{"4.2.14", "Pods get a seccomp profile unasked", kubelet("seccompDefault", func(k kubeletSettings) bool { return k.SeccompDefault }), "it can break running workloads; set seccompDefault in kubeletConfiguration once they are tried"},
	}},
}
