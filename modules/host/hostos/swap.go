package hostos

import (
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// RefusesSwap reports whether the kubelet would fail on a host with swap.
func RefusesSwap(spec cluster.Spec) bool {
	kubelet := struct {
		FailSwapOn bool `yaml:"failSwapOn"`
	}{FailSwapOn: true}
	_ = spec.Kubernetes.KubeletConfiguration.Decode(&kubelet) // kubeadm reports a value of the wrong type
	return kubelet.FailSwapOn
}

func fstab(change func(line string) string) action.Edit {
	// Mount options can hold passwords.
	return action.Edit{Path: "/etc/fstab", Secret: true, Change: func(text string) (string, error) { return mapLines(text, change), nil }}
}

func disableSwapLine(line string) string {
	if fields := strings.Fields(line); len(fields) > 2 && fields[2] == "swap" && !strings.HasPrefix(fields[0], "#") {
		return disabled + line
	}
	return line
}

var swapScript = sh.Read(scripts, "swap")

// swap returns the action that turns swap off, or on again.
func swap(state string) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		out, err := h.Run(ctx, remote.Command{Script: swapScript, Args: []string{state, "show"}})
		if err != nil || len(out.Stdout) == 0 {
			return action.Plan{}, err
		}
		return action.Change(string(out.Stdout), func(ctx context.Context) error {
			_, err := h.Run(ctx, remote.Command{Script: swapScript, Args: []string{state, "apply"}})
			return err
		}), nil
	})
}
