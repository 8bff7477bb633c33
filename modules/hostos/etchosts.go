package hostos

import (
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	blockBegin = "# kubekeel hosts BEGIN"
	blockEnd   = "# kubekeel hosts END"
)

// EtcHosts keeps kk's block in /etc/hosts, and leaves the other lines alone.
func EtcHosts(s *cluster.State) action.Action {
	return action.For(func(h *runtime.Host) action.Edit { return editHosts(hostsBlock(s, h.Host)) })
}

func editHosts(block string) action.Edit {
	return action.Edit{Path: "/etc/hosts", Change: func(text string) (string, error) { return replaceBlock(text, block) }}
}

func hostsBlock(s *cluster.State, on config.Host) string {
	var b strings.Builder
	for _, h := range s.Hosts {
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

// replaceBlock puts block between the markers, or removes them if it is empty.
// A new block goes first, so that it wins over a stale line for the same name.
func replaceBlock(text, block string) (string, error) {
	if block != "" {
		block = blockBegin + "\n" + block + blockEnd + "\n"
	}
	var b strings.Builder
	inside, found := false, false
	for line := range strings.Lines(text) {
		switch marker := strings.TrimSpace(line); {
		case marker == blockBegin && !found:
			b.WriteString(block)
			inside, found = true, true
		case marker == blockBegin:
			inside = true
		case marker == blockEnd:
			inside = false
		case !inside:
			b.WriteString(line)
		}
	}
	switch {
	case inside:
		return "", action.Permanent(fmt.Errorf("/etc/hosts has %q and no %q\n  Add that line where kk's entries end, then run the same command again.", blockBegin, blockEnd))
	case !found:
		return block + text, nil
	}
	return b.String(), nil
}
