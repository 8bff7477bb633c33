package cluster

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Where `kk init registry` keeps its files on a registry host.
const (
	RegistryDir             = "/etc/kubekeel/registry"
	RegistryCertificatePath = RegistryDir + "/tls.crt"
)

// Pulls reports whether nodes pull their images from a registry, in place of receiving them over SSH.
func (s *State) Pulls() bool { return s.Registry.PrivateRegistry != "" }

// Pushes reports whether kk is to fill that registry. Without an artifact, one
// that is on no registry host is taken to be filled.
func (s *State) Pushes() bool {
	return s.Pulls() && !s.SkipPush && (s.IsOffline() || len(s.HostsWith(config.RoleRegistry)) > 0)
}

// ImageName returns the name under which a node holds an image.
func (s *State) ImageName(item artifact.Item) string {
	return s.Registry.Rename(artifact.NameOnNode(item.Name))
}

// RegistryHostsLines returns the lines of /etc/hosts that lead to the registry hosts.
func (s *State) RegistryHostsLines() string {
	name := client.Hostname(s.Registry.PrivateRegistry)
	if name == "" || net.ParseIP(name) != nil {
		return ""
	}
	var b strings.Builder
	for _, h := range s.HostsWith(config.RoleRegistry) {
		fmt.Fprintln(&b, h.InternalAddress, name)
	}
	return b.String()
}

type registryCertificate struct {
	sync.Mutex
	read bool
	pem  []byte
}

// RegistryCertificate returns the certificate of the registry that kk
// installed, in PEM, or nil if there is none.
func (s *State) RegistryCertificate(ctx context.Context, rt *runtime.Runtime) (_ []byte, err error) {
	c := &s.registryCertificate
	c.Lock()
	defer c.Unlock()
	if c.read || !s.Pulls() {
		return c.pem, nil
	}
	for _, h := range rt.Role(config.RoleRegistry) {
		if err = h.Connect(ctx); err == nil {
			c.pem, err = ReadFile(ctx, h, RegistryCertificatePath)
		}
		if c.pem != nil {
			break
		}
	}
	c.read = err == nil
	return c.pem, err
}

// SetRegistryCertificate is for the run that installs the certificate.
func (s *State) SetRegistryCertificate(pem []byte) {
	c := &s.registryCertificate
	c.Lock()
	defer c.Unlock()
	c.read, c.pem = true, pem
}
