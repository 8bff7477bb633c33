package pki

import (
	"io/fs"
	"strings"
)

// Dir is where kubeadm keeps a control plane's keys.
const Dir = "/etc/kubernetes/pki/"

// Shared names the files in [Dir] that all control planes have in common, but for
// etcd's CA. kubeadm can make every other one from these.
var Shared = []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"}

// Mode returns the mode that kubeadm gives such a file.
func Mode(name string) fs.FileMode {
	if strings.HasSuffix(name, ".crt") {
		return 0o644
	}
	return 0o600
}
