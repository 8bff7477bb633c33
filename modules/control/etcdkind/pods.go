package etcdkind

import (
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const podCertDir = "/etc/kubernetes/pki/etcd/"

// PodHealthPort is where kubeadm's etcd answers the kubelet's probes.
const PodHealthPort = 2381

type pods struct{ config.Etcd }

func (pods) AsService() bool                            { return false }
func (pods) AsPods() bool                               { return true }
func (pods) Role() string                               { return config.RoleControlPlane }
func (pods) Name(h config.Host) string                  { return h.Name }
func (pods) ForAPIServer([]string) *config.ExternalEtcd { return nil }

func (p pods) ForCtl(config.Host) config.ExternalEtcd {
	const client = podCertDir + "healthcheck-client"
	return config.ExternalEtcd{Endpoints: own(p.Etcd), CAFile: podCertDir + "ca.crt", CertFile: client + ".crt", KeyFile: client + ".key"}
}

func (pods) Files(config.Host) Files {
	return Files{podCertDir + "ca.crt", podCertDir + "ca.key", podCertDir + "peer.crt"}
}

func (p pods) Check() error {
	if p.Port != 2379 || p.PeerPort != 2380 {
		return refusal.Input("Leave etcd.port and etcd.peerPort out, or set etcd.type: kubekey.", "kubeadm runs etcd on the ports 2379 and 2380 only")
	}
	return nil
}
