package etcdkind

import (
	"os"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// external holds paths on the workstation. kk sends those files to where the service has its own.
type external struct{ given config.ExternalEtcd }

func (external) AsService() bool           { return false }
func (external) AsPods() bool              { return false }
func (external) Role() string              { return config.RoleControlPlane }
func (external) Name(h config.Host) string { return h.Name }
func (external) Files(config.Host) Files   { return Files{} }

func (e external) ForAPIServer([]string) *config.ExternalEtcd { return new(e.ForCtl(config.Host{})) }

func (e external) ForCtl(config.Host) config.ExternalEtcd {
	sent := access(e.given.Endpoints, APIClient)
	if e.given.CAFile == "" {
		sent.CAFile = ""
	}
	if e.given.CertFile == "" {
		sent.CertFile, sent.KeyFile = "", ""
	}
	return sent
}

func (e external) Check() error {
	for _, file := range []string{e.given.CAFile, e.given.CertFile, e.given.KeyFile} {
		if file == "" {
			continue
		}
		if _, err := os.ReadFile(file); err != nil {
			return refusal.Input("Give paths on this machine under etcd.external.", "cannot read the external etcd's certificates: %v", err)
		}
	}
	return nil
}
