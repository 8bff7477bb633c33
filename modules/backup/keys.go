package backup

import (
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	caName = "pki/ca.crt"
	// encryptionName is the API server's --encryption-provider-config, without which Secrets cannot be read.
	encryptionName = "encryption.yaml"
	encryptionFlag = "encryption-provider-config"
)

// place says where an entry of the backup lives, and on the hosts of which role.
type place struct{ name, path, role string }

// places lists what cannot be made again.
func places(kind config.EtcdType) []place {
	var all []place
	for _, name := range pki.Shared(kind) {
		all = append(all, place{"pki/" + name, pki.Dir + name, config.RoleControlPlane})
	}
	if kind == config.EtcdKubeadm {
		return all
	}
	return append(all, place{"pki/etcd/ca.crt", etcd.CAPath, config.RoleEtcd}, place{"pki/etcd/ca.key", etcd.CAKeyPath, config.RoleEtcd})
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
