package backup

import (
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	caName = "pki/ca.crt"
	// encryptionName is the API server's --encryption-provider-config, without which Secrets cannot be read.
	encryptionName = "encryption.yaml"
)

// keyFile says where an entry of the backup lives, and on the hosts of which role.
type keyFile struct{ name, path, role string }

// keyFiles lists what cannot be made again.
func keyFiles(kind etcdkind.Kind) []keyFile {
	var all []keyFile
	for _, name := range pki.Shared {
		all = append(all, keyFile{"pki/" + name, pki.Dir + name, config.RoleControlPlane})
	}
	etcd := kind.Files(config.Host{})
	return append(all, keyFile{"pki/etcd/ca.crt", etcd.CA, kind.Role()}, keyFile{"pki/etcd/ca.key", etcd.CAKey, kind.Role()})
}

// keyFilesWith adds the file of keys for Secrets, if there is one.
func keyFilesWith(spec cluster.Spec, encryption string) []keyFile {
	if encryption == "" {
		return keyFiles(spec.EtcdKind())
	}
	return append(keyFiles(spec.EtcdKind()), keyFile{encryptionName, encryption, config.RoleControlPlane})
}

// encryptionIn returns where a Cluster file has those keys, or "".
func encryptionIn(spec cluster.Spec) string {
	if spec.Kubernetes.EncryptSecrets {
		return cluster.EncryptionPath
	}
	return cluster.Flag(spec.Kubernetes.APIServerArgs, cluster.EncryptionFlag)
}
