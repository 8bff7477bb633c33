package hostos

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// EtcHosts keeps kk's block in /etc/hosts, and leaves the other lines alone.
func EtcHosts(want plan.Cluster, now *progress.Hosts) action.Action {
	return action.For(func(h *runtime.Host) action.Edit {
		lines := hostsBlock(want, now, h.Host)
		edit := editHosts(lines, want.Origin != nil && want.HasOwnLayout(h))
		if write := edit.Change; want.Inherits(h) {
			edit.Change = func(text string) (string, error) {
				if resolvesAll(text, lines) && !strings.Contains(text, hostsMarkers.begin()) {
					return text, nil
				}
				return write(text)
			}
		}
		return edit
	})
}

// resolvesAll reports whether the last name of each of the lines has that line's address in a hosts file.
func resolvesAll(text, lines string) bool {
	type entry struct{ address, name string }
	has := map[entry]bool{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for i, fields := 1, strings.Fields(line); i < len(fields); i++ {
			has[entry{fields[0], fields[i]}] = true
		}
	}
	for line := range strings.Lines(lines) {
		if fields := strings.Fields(line); len(fields) > 1 && !has[entry{fields[0], fields[len(fields)-1]}] {
			return false
		}
	}
	return true
}

// AtBoot makes that block outlive a reboot, on a host with cloud-init.
func AtBoot(want plan.Cluster, now *progress.Hosts) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if !want.Found.Host(h.Name).CloudInit {
			return action.Plan{}, nil
		}
		return editTemplates(hostsBlock(want, now, h.Host)).Plan(ctx, h)
	})
}

const hostsMarkers = block("hosts")

// KubeKeysHosts matches KubeKey's block, and holds its lines in a group.
var KubeKeysHosts = regexp.MustCompile(`(?ms)^# kubekey hosts BEGIN\n(.*?)^# kubekey hosts END\n?`)

// editHosts takes KubeKey's block out in the same write, if it supersedes that.
func editHosts(lines string, supersedes bool) action.Edit {
	const path = "/etc/hosts"
	return action.Edit{Path: path, Change: func(text string) (string, error) {
		if supersedes {
			text = KubeKeysHosts.ReplaceAllString(text, "")
		}
		return hostsMarkers.replace(path, text, lines)
	}}
}

func hostsBlock(want plan.Cluster, now *progress.Hosts, on config.Host) string {
	var b strings.Builder
	for _, h := range want.Staying() {
		fmt.Fprintf(&b, "%s %s.%s %[2]s\n", h.InternalAddress, h.Name, want.Kubernetes.ClusterName)
		if h.InternalAddressIPv6.IsValid() {
			fmt.Fprintf(&b, "%s %s.%s %[2]s\n", h.InternalAddressIPv6, h.Name, want.Kubernetes.ClusterName)
		}
	}
	if address := now.EndpointAddress(on); address.IsValid() && want.NamesEndpoint() {
		fmt.Fprintf(&b, "%s %s\n", address, want.Endpoint.Domain)
	}
	return b.String() + want.RegistryHostsLines() + want.DNS.NodeEtcHosts
}
