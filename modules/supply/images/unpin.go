package images

import (
	"context"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Unpin lets the kubelet collect other versions of the images that a node runs.
func (im Images) Unpin() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		out, err := h.Run(ctx, remote.Command{Script: containerd.Images + `images list --quiet "labels.\"$2\"==pinned"`, Args: []string{im.want.Socket(), cluster.PinLabel}})
		if err != nil {
			return action.Plan{}, err
		}
		var wanted, replacing []string
		for _, item := range im.stock.Needs(h, im.want.Versions) {
			if item.Kind != artifact.KindImage {
				continue
			}
			names := []string{im.want.ImageName(item), artifact.NameOnNode(item.Name)}
			wanted = append(wanted, names...)
			// Workloads may use several tags of one image, and the host's own containerd its own pause.
			if item.Part != artifact.Addons && (item.Name != im.want.Versions.PauseImage() || im.now.Host(h).ForeignContainerd == "") {
				replacing = append(replacing, names...)
			}
		}
		old := outdated(strings.Fields(string(out.Stdout)), wanted, replacing)
		if len(old) == 0 {
			return action.Plan{}, nil
		}
		return action.Change("unpin "+strings.Join(old, "\nunpin ")+"\n", func(ctx context.Context) error {
			for _, name := range old {
				if _, err := h.Run(ctx, remote.Command{Script: unpinScript, Args: []string{im.want.Socket(), cluster.PinLabel, name}}); err != nil {
					return err
				}
			}
			return nil
		}), nil
	})
}

var unpinScript = containerd.Images + sh.Read(scripts, "unpin")

// outdated returns the pinned images that are not wanted, and of which replacing has another version.
func outdated(pinned, wanted, replacing []string) []string {
	return slices.DeleteFunc(pinned, func(name string) bool {
		return slices.Contains(wanted, name) || strings.HasPrefix(name, "sha256:") ||
			!slices.ContainsFunc(replacing, func(other string) bool {
				return client.ParseName(other).Repository == client.ParseName(name).Repository
			})
	})
}
