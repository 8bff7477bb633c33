package upgrade

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

var keepUnitsScript = sh.Read(scripts, "keep-units")

func (u *Hop) replacesRuntime(h *runtime.Host) bool {
	return u.want.Found.Host(h.Name).InheritedRuntime
}

// carryOver precedes kk's units on an inherited node.
func (u *Hop) carryOver(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	units := []string{"kubelet"}
	var limits action.Copies
	if u.replacesRuntime(h) {
		units = append(units, "containerd")
		out, err := h.Run(ctx, remote.Command{Args: []string{"systemctl", "show", "-p", "LimitMEMLOCK", "containerd"}})
		if err != nil {
			return action.Plan{}, err
		}
		// Containers inherit it, and some databases insist on it.
		if strings.TrimSpace(string(out.Stdout)) == "LimitMEMLOCK=infinity" {
			limits = append(limits, action.Template{Template: templates.ContainerdLimits, Dest: "/etc/systemd/system/containerd.service.d/inherited.conf", Mode: 0o644, Scope: cluster.ContainerdScope}.Copy())
		}
	}
	write, err := limits.Plan(ctx, h)
	if err != nil {
		return action.Plan{}, err
	}
	flags, err := kubelet.DropDriverFlag.Plan(ctx, h)
	keep := action.Change("keep the units of "+strings.Join(units, " and ")+" until kk's work\n", func(ctx context.Context) error {
		_, err := h.Run(ctx, remote.Command{Script: keepUnitsScript, Args: units})
		return err
	})
	return roll.InOrder(keep, write, flags), err
}

// removeOldRuntime removes only what the adoption has claimed, which is never a package's.
func removeOldRuntime(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	claimed, err := h.Conn().Installed(ctx, cluster.ContainerdScope)
	if err != nil {
		return action.Plan{}, err
	}
	own, err := h.Conn().Stat(ctx, remote.Query{Path: cluster.ProgramPath("crictl")})
	if err != nil {
		return action.Plan{}, err
	}
	old := slices.DeleteFunc(claimed, func(file string) bool {
		return path.Dir(file) != "/usr/bin" || (path.Base(file) == "crictl" && !own[0].Exists)
	})
	if len(old) == 0 {
		return action.Plan{}, nil
	}
	return action.Change("remove "+strings.Join(old, "\nremove ")+"\n", func(ctx context.Context) error { return h.Conn().Remove(ctx, old...) }), nil
}
