package hostos

import (
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// EtcHosts keeps kk's block in /etc/hosts, and leaves the other lines alone.
func EtcHosts(s *cluster.State) action.Action {
	return action.For(func(h *runtime.Host) action.Edit { return editHosts(hostsBlock(s, h.Host)) })
}

func editHosts(lines string) action.Edit {
	const path = "/etc/hosts"
	return action.Edit{Path: path, Change: func(text string) (string, error) { return block("hosts").replace(path, text, lines) }}
}

func hostsBlock(s *cluster.State, on config.Host) string {
	var b strings.Builder
	for _, h := range s.Staying() {
		fmt.Fprintf(&b, "%s %s.%s %[2]s\n", h.InternalAddress, h.Name, s.Kubernetes.ClusterName)
		if h.InternalAddressIPv6.IsValid() {
			fmt.Fprintf(&b, "%s %s.%s %[2]s\n", h.InternalAddressIPv6, h.Name, s.Kubernetes.ClusterName)
		}
	}
	if address := s.EndpointAddress(on); address.IsValid() {
		fmt.Fprintf(&b, "%s %s\n", address, s.Endpoint.Domain)
	}
	return b.String() + s.RegistryHostsLines() + s.DNS.NodeEtcHosts
}
