package hostos

import (
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/services/podnet"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// clusterLinks are those that pod networks, kube-proxy and the DNS cache make.
// NetworkManager would take their addresses and routes away.
var clusterLinks = append(podnet.Links(), "kube-ipvs0", "nodelocaldns")

const (
	networkManagerConf = "/etc/NetworkManager/conf.d/99-kubekeel.conf"
	// networkManagerMark holds the links that NetworkManager has been told of.
	networkManagerMark = "os/networkmanager"
)

// leaveLinksAlone reloads NetworkManager. A restart could cut the host off.
func leaveLinksAlone(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	links := "interface-name:" + strings.Join(clusterLinks, ";interface-name:")
	// With +=, the host's own list stays.
	text := "# Written by kk.\n[keyfile]\nunmanaged-devices+=" + links + "\n"
	file := action.Copy{Source: action.Bytes([]byte(text)), Dest: networkManagerConf, Mode: 0o644, Scope: kube.Scope}
	write, err := file.Plan(ctx, h)
	if err != nil {
		return write, err
	}
	if told, err := h.Conn().Mark(ctx, networkManagerMark); err != nil || (write.Apply == nil && told == links) {
		return action.Plan{}, err
	}
	return action.Change(write.Diff+"$ systemctl reload NetworkManager\n", func(ctx context.Context) error {
		if err := action.Do(ctx, h, file); err != nil {
			return err
		}
		if _, err := h.Run(ctx, remote.Command{Script: `! systemctl -q is-active NetworkManager || systemctl reload NetworkManager`}); err != nil {
			return err
		}
		return h.Conn().SetMark(ctx, kube.Scope, networkManagerMark, links)
	}), nil
}
