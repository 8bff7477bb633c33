package supply

import (
	"context"
	"sync"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Pushes reports whether kk is to fill that registry. Without an artifact, one
// that is on no registry host is taken to be filled.
func (s *Stock) Pushes() bool {
	return s.want.Pulls() && !s.want.SkipPush && (s.IsOffline() || len(s.want.HostsWith(config.RoleRegistry)) > 0)
}

type registryCertificate struct {
	sync.Mutex
	read bool
	pem  []byte
}

// RegistryCertificate returns the certificate of the registry that kk
// installed, in PEM, or nil if there is none.
func (s *Stock) RegistryCertificate(ctx context.Context, rt *runtime.Runtime) (_ []byte, err error) {
	c := &s.registryCertificate
	c.Lock()
	defer c.Unlock()
	if c.read || !s.want.Pulls() {
		return c.pem, nil
	}
	for _, h := range rt.Role(config.RoleRegistry) {
		if err = h.Connect(ctx); err == nil {
			c.pem, err = cluster.ReadFile(ctx, h, cluster.RegistryCertificatePath)
		}
		if c.pem != nil {
			break
		}
	}
	c.read = err == nil
	return c.pem, err
}

// SetRegistryCertificate is for the run that installs the certificate.
func (s *Stock) SetRegistryCertificate(pem []byte) {
	c := &s.registryCertificate
	c.Lock()
	defer c.Unlock()
	c.read, c.pem = true, pem
}
