package etcdkind

import (
	"path"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// Where the service's certificates are, as in KubeKey.
const (
	CertDir   = "/etc/ssl/etcd/ssl"
	CAPath    = CertDir + "/ca.pem"
	CAKeyPath = CertDir + "/ca-key.pem"
	// APIClient names the API server's certificate. kubeadm wants it at one path on all control planes.
	APIClient = "apiserver"
)

// CertPath returns where the certificate of that name is.
func CertPath(name string) string { return path.Join(CertDir, name+".pem") }

// KeyPath returns where its key is.
func KeyPath(name string) string { return path.Join(CertDir, name+"-key.pem") }

type service struct{ config.Etcd }

func (service) AsService() bool           { return true }
func (service) AsPods() bool              { return false }
func (service) Role() string              { return config.RoleEtcd }
func (service) Name(h config.Host) string { return "etcd-" + h.Name }
func (service) Check() error              { return nil }

func (service) ForAPIServer(members []string) *config.ExternalEtcd {
	return new(access(members, APIClient))
}

func (s service) ForCtl(h config.Host) config.ExternalEtcd {
	return access(own(s.Etcd), "admin-"+h.Name)
}

func (service) Files(h config.Host) Files {
	return Files{CAPath, CAKeyPath, CertPath("member-" + h.Name)}
}

func access(endpoints []string, client string) config.ExternalEtcd {
	return config.ExternalEtcd{Endpoints: endpoints, CAFile: CAPath, CertFile: CertPath(client), KeyFile: KeyPath(client)}
}
