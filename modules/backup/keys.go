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
	encryptionFlag = "encryption-provider-config"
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

// keyFilesOf adds the encryption config, if the file names one.
func keyFilesOf(spec cluster.Spec) []keyFile {
	all := keyFiles(spec.EtcdKind())
	for _, arg := range spec.Kubernetes.APIServerArgs {
		if arg.Name == encryptionFlag {
			return append(all, keyFile{encryptionName, arg.Value, config.RoleControlPlane})
		}
	}
	return all
}
