package cluster

import (
	"fmt"
	"net"
	"strings"

	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Where `kk init registry` keeps its files on a registry host.
const (
	RegistryDir             = "/etc/kubekeel/registry"
	RegistryCertificatePath = RegistryDir + "/tls.crt"
)

// Pulls reports whether nodes pull their images from a registry, in place of receiving them over SSH.
func (s Spec) Pulls() bool { return s.Registry.PrivateRegistry != "" }

// ImageName returns the name under which a node holds an image.
func (s Spec) ImageName(item artifact.Item) string {
	return s.Registry.Rename(artifact.NameOnNode(item.Name))
}

// RegistryHostsLines returns the lines of /etc/hosts that lead to the registry hosts.
func (s Spec) RegistryHostsLines() string {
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
