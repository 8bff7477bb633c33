package kubelet

import (
	"cmp"
	"context"
	"regexp"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/release"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Upgrade makes a node's files fit the kubelet of the plan's release. It comes before that
// kubelet is installed, since the old one takes the new files and not the other way round.
// digest is that of the settings that the cluster stores, or empty while those are the old release's.
func (k Kubelets) Upgrade(digest string) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		to := k.want.KubernetesRelease()
		plan, err := kubeadm.UpgradeNode(to).Plan(ctx, h)
		return action.Change(plan.Diff, func(ctx context.Context) error {
			if err := k.Part(h).KeepAll(ctx, h); err != nil {
				return err
			}
			if _, err := plan.Apply(ctx); err != nil {
				return err
			}
			if err := action.Do(ctx, h, action.Edit{Path: flagsPath, Change: func(text string) (string, error) { return withoutRemovedFlags(text, to), nil }}); err != nil {
				return err
			}
			return NoteSettings(ctx, h, cmp.Or(digest, "changing"))
		}), err
	})
}

// withoutRemovedFlags is for a node that passes a minor by: only the kubeadm of
// the minor that removes a flag takes it out of the file.
func withoutRemovedFlags(text string, to config.Version) string {
	for _, name := range release.RemovedKubeletFlags(to) {
		text = withoutFlag(text, name)
	}
	return text
}

// DropDriverFlag takes out the deprecated flag that KubeKey has kubeadm write. The kubelet's configuration says the same.
var DropDriverFlag = action.Edit{Path: flagsPath, Change: func(text string) (string, error) { return withoutFlag(text, "cgroup-driver"), nil }}

func withoutFlag(text, name string) string {
	return regexp.MustCompile(` ?--`+regexp.QuoteMeta(name)+`=[^\s"]*`).ReplaceAllString(text, "")
}
