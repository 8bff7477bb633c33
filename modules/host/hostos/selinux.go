package hostos

import (
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	selinuxConfig = "/etc/selinux/config"
	// selinuxMark holds what /sys/fs/selinux/enforce said before kk changed it.
	selinuxMark = "os/selinux"
	permissive  = "SELINUX=permissive\n"
)

// relaxSELinux does as kubeadm's manual asks. Unlike disabled, permissive keeps
// files labelled, so going back needs no relabelling.
func relaxSELinux(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	edit := action.Edit{Path: selinuxConfig, Change: func(text string) (string, error) { return mapLines(text, relaxLine), nil }}
	plan, err := edit.Plan(ctx, h)
	if err != nil {
		return plan, err
	}
	return action.Change(plan.Diff+"$ setenforce 0\n", func(ctx context.Context) error {
		out, err := h.Run(ctx, remote.Command{Args: []string{"cat", "/sys/fs/selinux/enforce"}})
		if err == nil {
			err = keepFirst(ctx, h, selinuxMark, strings.TrimSpace(string(out.Stdout)))
		}
		if err == nil {
			err = action.Do(ctx, h, edit)
		}
		if err == nil {
			_, err = h.Run(ctx, remote.Command{Args: []string{"setenforce", "0"}})
		}
		return err
	}), nil
}

func relaxLine(line string) string {
	if strings.ReplaceAll(strings.TrimSpace(line), `"`, "") != "SELINUX=enforcing" {
		return line
	}
	return permissive + disabled + line
}

func unrelax(text string) string { return strings.ReplaceAll(text, permissive+disabled, "") }

func restoreSELinux(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	old, err := h.Conn().Mark(ctx, selinuxMark)
	if err != nil || old == "" {
		return action.Plan{}, err
	}
	edit := action.Edit{Path: selinuxConfig, Change: func(text string) (string, error) { return unrelax(text), nil }}
	plan, err := edit.Plan(ctx, h)
	if err != nil {
		return plan, err
	}
	return action.Change(plan.Diff+"$ setenforce "+old+"\n", func(ctx context.Context) error {
		if err := action.Do(ctx, h, edit); err != nil {
			return err
		}
		// Someone may have disabled SELinux since.
		if _, err := h.Run(ctx, remote.Command{Script: `[ ! -e /sys/fs/selinux/enforce ] || setenforce "$1"`, Args: []string{old}}); err != nil {
			return err
		}
		return h.Conn().SetMark(ctx, kube.Scope, selinuxMark, "")
	}), nil
}
