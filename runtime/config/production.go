package config

import (
	"slices"
	"strings"
)

// production checks the keys for which kk sets flags itself, and fills in what follows from them.
func (d *decoder) production(c *Cluster) {
	const at = "spec.kubernetes."
	k := &c.Kubernetes
	hasFlag := func(args []Arg, prefix string) int {
		return slices.IndexFunc(args, func(a Arg) bool { return strings.HasPrefix(a.Name, prefix) })
	}
	const encryptionFlag = "encryption-provider-config"
	if k.Profile == ProfileCIS && !d.stated[at+"encryptSecrets"] {
		k.EncryptSecrets = hasFlag(k.APIServerArgs, encryptionFlag) < 0
	}
	switch {
	case k.Audit.PolicyFile == "":
	case d.stated[at+"audit.enabled"] && !k.Audit.Enabled:
		d.warnf(at+"audit.policyFile", "has no effect with audit.enabled: false")
		k.Audit.PolicyFile = ""
	default:
		k.Audit.Enabled = true
	}
	for _, own := range []struct {
		key, flag string
		isSet     bool
	}{
		{"encryptSecrets", encryptionFlag, k.EncryptSecrets},
		{"audit.policyFile", "audit-policy-file", k.Audit.PolicyFile != ""},
		{"authenticationConfigFile", "authentication-config", k.AuthenticationConfigFile != ""},
		{"authenticationConfigFile", "oidc-", k.AuthenticationConfigFile != ""},
		{"admissionConfigFile", "admission-control-config-file", k.AdmissionConfigFile != ""},
	} {
		if i := hasFlag(k.APIServerArgs, own.flag); own.isSet && i >= 0 {
			d.errorf(item(at+"apiserverArgs", i), "cannot stand beside %s on line %d; keep one of them", at+own.key, d.line(at+own.key))
		}
	}
	switch i := hasFlag(k.KubeletArgs, "root-dir"); {
	case k.KubeletDataDir == "":
	case i >= 0 && k.KubeletArgs[i].Value != k.KubeletDataDir:
		d.errorf(item(at+"kubeletArgs", i), "cannot stand beside %skubeletDataDir on line %d; keep one of them", at, d.line(at+"kubeletDataDir"))
	case i < 0 && k.KubeletDataDir != "/var/lib/kubelet":
		k.KubeletArgs = append(k.KubeletArgs, Arg{"root-dir", k.KubeletDataDir})
	}
	d.controlPlaneFiles(k.ControlPlaneFiles)
	d.proxy(c.System.Proxy)
}

// reservedPaths begin those of the files that kubeadm and kk make, or that the kubelet would run.
var reservedPaths = []string{
	"manifests/", "previous-", "kubekeel-keys/", "next-ca/", "audit/audit-policy.yaml", "site/authentication.yaml", "site/admission.yaml", "kubeadm-",
	"admin.conf", "super-admin.conf", "kubelet.conf", "scheduler.conf", "controller-manager.conf", "pki/ca.", "pki/sa.", "pki/apiserver", "pki/front-proxy-", "pki/etcd/",
}

func (d *decoder) controlPlaneFiles(files []ControlPlaneFile) {
	for i, f := range files {
		path := item("spec.kubernetes.controlPlaneFiles", i)
		switch {
		case !d.sound(path):
		case f.Src == "" || f.Dest == "":
			d.errorf(path, "needs both src and dest; give the file on the workstation, and its path on the hosts")
		case slices.ContainsFunc(files[:i], func(other ControlPlaneFile) bool { return other.Dest == f.Dest }):
			d.errorf(path+".dest", "%s is listed twice; keep one", f.Dest)
		case slices.ContainsFunc(reservedPaths, func(prefix string) bool { return strings.HasPrefix(f.Dest, "/etc/kubernetes/"+prefix) }):
			d.errorf(path+".dest", "%s is for kubeadm's and kk's own files; choose another path, such as one in /etc/kubernetes/site", f.Dest)
		}
	}
}

func (d *decoder) proxy(p Proxy) {
	const at = "spec.system.proxy."
	check := func(key, url string) {
		// The URL may hold a password.
		if url != "" && !d.options.SkipSecrets && !isURL(url, "http", "https", "socks5") {
			d.errorf(at+key, "is not a proxy's URL; write it like http://proxy.example.com:3128")
		}
	}
	check("http", p.HTTP.Reveal())
	check("https", p.HTTPS.Reveal())
	if d.stated[at+"http"] && !d.stated[at+"https"] {
		d.warnf(at+"http", "serves only http:// registries, and most are https://; set https too")
	}
}
