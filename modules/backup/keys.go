package backup

import (
	"io/fs"
	"strings"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	pki    = "/etc/kubernetes/pki/"
	caName = "pki/ca.crt"
	// encryptionName is the API server's --encryption-provider-config, without which Secrets cannot be read.
	encryptionName = "encryption.yaml"
	encryptionFlag = "encryption-provider-config"
)

// place says where an entry of the backup lives, and on the hosts of which role.
type place struct{ name, path, role string }

func (p place) mode() fs.FileMode {
	if strings.HasSuffix(p.name, ".crt") {
		return 0o644
	}
	return 0o600
}

// places lists what cannot be made again. Every other certificate follows from these.
func places(etcd config.EtcdType) []place {
	var all []place
	for _, name := range []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"} {
		all = append(all, place{"pki/" + name, pki + name, config.RoleControlPlane})
	}
	if etcd == config.EtcdKubeadm {
		return append(all,
			place{"pki/etcd/ca.crt", pki + "etcd/ca.crt", config.RoleControlPlane},
			place{"pki/etcd/ca.key", pki + "etcd/ca.key", config.RoleControlPlane})
	}
	return append(all,
		place{"pki/etcd/ca.crt", "/etc/ssl/etcd/ssl/ca.pem", config.RoleEtcd},
		place{"pki/etcd/ca.key", "/etc/ssl/etcd/ssl/ca-key.pem", config.RoleEtcd})
}

// placesIn adds the encryption config, if the file names one.
func placesIn(s *cluster.State) []place {
	all := places(s.Etcd.Type)
	for _, arg := range s.Kubernetes.APIServerArgs {
		if arg.Name == encryptionFlag {
			return append(all, place{encryptionName, arg.Value, config.RoleControlPlane})
		}
	}
	return all
}
