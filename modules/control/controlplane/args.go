package controlplane

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/planefiles"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// override returns the defaults that the user does not set, then the user's arguments.
func override(defaults, users []config.Arg) []config.Arg {
	defaults = slices.DeleteFunc(defaults, func(d config.Arg) bool {
		return slices.ContainsFunc(users, func(u config.Arg) bool { return u.Name == d.Name })
	})
	return append(defaults, users...)
}

func featureGates(spec cluster.Spec) []config.Arg {
	var gates []string
	for _, name := range slices.Sorted(maps.Keys(spec.Kubernetes.FeatureGates)) {
		gates = append(gates, fmt.Sprintf("%s=%t", name, spec.Kubernetes.FeatureGates[name]))
	}
	if gates == nil {
		return nil
	}
	return []config.Arg{{Name: "feature-gates", Value: strings.Join(gates, ",")}}
}

func audits(want plan.Cluster) bool { return want.Kubernetes.Audit.Enabled || want.Hardened }

func apiServerArgs(want plan.Cluster) []config.Arg {
	args := append(featureGates(want.Spec), hardening(want)...)
	if audits(want) {
		args = append(args,
			config.Arg{Name: "audit-policy-file", Value: planefiles.AuditPolicy},
			config.Arg{Name: "audit-log-path", Value: auditLogPath},
			config.Arg{Name: "audit-log-maxage", Value: "30"},
			config.Arg{Name: "audit-log-maxbackup", Value: "10"},
			config.Arg{Name: "audit-log-maxsize", Value: "100"})
	}
	for _, f := range want.PlaneFiles.Files {
		if f.Flag != "" && f.Path != planefiles.AuditPolicy {
			args = append(args, config.Arg{Name: f.Flag, Value: f.Path})
		}
	}
	if want.IsCIS() {
		args = append(args,
			config.Arg{Name: "kubelet-certificate-authority", Value: pki.Dir + "ca.crt"},
			config.Arg{Name: "service-account-extend-token-expiration", Value: "false"})
	}
	return append(args, encryptionArgs(want)...)
}

func encryptionArgs(want plan.Cluster) []config.Arg {
	if !want.Kubernetes.EncryptSecrets {
		return nil
	}
	return []config.Arg{{Name: cluster.EncryptionFlag, Value: cluster.EncryptionPath}}
}

// componentArgs are those that the controller manager and the scheduler share.
func componentArgs(want plan.Cluster) []config.Arg {
	// What an adopted cluster runs with is among the file's flags, and kk adds no opinion of its own.
	if want.Origin != nil && !want.Hardened {
		return featureGates(want.Spec)
	}
	// As in KubeKey, so that monitoring on other hosts reaches the metrics.
	bind := config.Arg{Name: "bind-address", Value: "0.0.0.0"}
	if want.Hardened {
		bind.Value = "127.0.0.1"
	}
	return slices.Concat([]config.Arg{bind}, featureGates(want.Spec), hardening(want))
}

func controllerManagerArgs(want plan.Cluster) []config.Arg {
	args := componentArgs(want)
	if want.Origin == nil {
		args = append(args,
			config.Arg{Name: "cluster-signing-duration", Value: "87600h"},
			// At the default of 20 a second, its start alone takes seconds, and every join waits for that.
			config.Arg{Name: "kube-api-qps", Value: "100"},
			config.Arg{Name: "kube-api-burst", Value: "200"})
	}
	if want.Hardened {
		args = append(args, config.Arg{Name: "terminated-pod-gc-threshold", Value: "50"})
	}
	v4 := strconv.Itoa(want.Kubernetes.NodeCIDRMaskSize)
	switch len(want.Network.PodCIDRs) {
	case 0:
		// An adopted cluster may leave the pods' addresses to its pod network.
		return args
	case 1:
		return append(args, config.Arg{Name: "node-cidr-mask-size", Value: v4})
	}
	return append(args,
		config.Arg{Name: "node-cidr-mask-size-ipv4", Value: v4},
		config.Arg{Name: "node-cidr-mask-size-ipv6", Value: strconv.Itoa(want.Kubernetes.NodeCIDRMaskSizeIPv6)})
}

var strongCiphers = []string{
	"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
	"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
	"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
}

func hardening(want plan.Cluster) []config.Arg {
	if !want.Hardened {
		return nil
	}
	return []config.Arg{
		{Name: "profiling", Value: "false"},
		{Name: "tls-min-version", Value: "VersionTLS12"},
		{Name: "tls-cipher-suites", Value: strings.Join(strongCiphers, ",")},
	}
}
