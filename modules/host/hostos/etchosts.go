package hostos

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// EtcHosts keeps kk's block in /etc/hosts, and leaves the other lines alone.
func EtcHosts(want plan.Cluster, now *progress.Hosts) action.Action {
	return action.For(func(h *runtime.Host) action.Edit { return editHosts(hostsBlock(want, now, h.Host)) })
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

func editHosts(lines string) action.Edit {
	const path = "/etc/hosts"
	return action.Edit{Path: path, Change: func(text string) (string, error) { return block("hosts").replace(path, text, lines) }}
}

func hostsBlock(want plan.Cluster, now *progress.Hosts, on config.Host) string {
	var b strings.Builder
	for _, h := range want.Staying() {
		fmt.Fprintf(&b, "%s %s.%s %[2]s\n", h.InternalAddress, h.Name, want.Kubernetes.ClusterName)
		if h.InternalAddressIPv6.IsValid() {
			fmt.Fprintf(&b, "%s %s.%s %[2]s\n", h.InternalAddressIPv6, h.Name, want.Kubernetes.ClusterName)
		}
	}
	if address := now.EndpointAddress(on); address.IsValid() {
		fmt.Fprintf(&b, "%s %s\n", address, want.Endpoint.Domain)
	}
	return b.String() + want.RegistryHostsLines() + want.DNS.NodeEtcHosts
}
