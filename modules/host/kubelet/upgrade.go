package kubelet

import (
	"context"
	"regexp"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/release"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const flagsPath = "/var/lib/kubelet/kubeadm-flags.env"

// Upgrade makes a node's files fit the kubelet of a release. It comes before that
// kubelet is installed, since the old one takes the new files and not the other way round.
func Upgrade(to config.Version) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		plan, err := kubeadm.UpgradeNode(to).Plan(ctx, h)
		return action.Change(plan.Diff, func(ctx context.Context) error {
			if err := keep(ctx, h); err != nil {
				return err
			}
			if _, err := plan.Apply(ctx); err != nil {
				return err
			}
			return action.Do(ctx, h, action.Edit{Path: flagsPath, Change: func(text string) (string, error) { return withoutRemovedFlags(text, to), nil }})
		}), err
	})
}

// withoutRemovedFlags is for a node that passes a minor by: only the kubeadm of
// the minor that removes a flag takes it out of the file.
func withoutRemovedFlags(text string, to config.Version) string {
	for _, name := range release.RemovedKubeletFlags(to) {
		text = regexp.MustCompile(` ?--`+regexp.QuoteMeta(name)+`=[^\s"]*`).ReplaceAllString(text, "")
	}
	return text
}
