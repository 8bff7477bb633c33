package pki

import (
	"io/fs"
	"strings"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Dir is where kubeadm keeps a control plane's keys.
const Dir = "/etc/kubernetes/pki/"

// Shared names the files in [Dir] that all control planes have in common.
// kubeadm can make every other one from these.
func Shared(etcd config.EtcdType) []string {
	names := []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"}
	if etcd == config.EtcdKubeadm {
		names = append(names, "etcd/ca.crt", "etcd/ca.key")
	}
	return names
}

// Mode returns the mode that kubeadm gives such a file.
func Mode(name string) fs.FileMode {
	if strings.HasSuffix(name, ".crt") {
		return 0o644
	}
	return 0o600
}
