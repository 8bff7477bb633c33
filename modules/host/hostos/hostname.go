package hostos

import (
	"context"
	"fmt"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const oldNameMark = "os/hostname"

var setName = sh.Read(scripts, "set-name")

func rename(_ context.Context, h *runtime.Host) (action.Plan, error) {
	old := h.Facts.Hostname
	if old == h.Name {
		return action.Plan{}, nil
	}
	return action.Change(fmt.Sprintf("hostname %s -> %s\n", old, h.Name), func(ctx context.Context) error {
		err := keepFirst(ctx, h, oldNameMark, old)
		if err == nil {
			_, err = h.Run(ctx, remote.Command{Script: setName, Args: []string{h.Name}})
		}
		return err
	}), nil
}

func restoreName(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	old, err := h.Conn().Mark(ctx, oldNameMark)
	if err != nil || old == "" || old == h.Facts.Hostname {
		return action.Plan{}, err
	}
	return action.Change(fmt.Sprintf("hostname %s -> %s\n", h.Facts.Hostname, old), func(ctx context.Context) error {
		_, err := h.Run(ctx, remote.Command{Script: setName, Args: []string{old}})
		return err
	}), nil
}

// keepFirst notes what a host had before kk, unless an earlier run has done so.
func keepFirst(ctx context.Context, h *runtime.Host, mark, value string) error {
	kept, err := h.Conn().Mark(ctx, mark)
	if err != nil || kept != "" {
		return err
	}
	return h.Conn().SetMark(ctx, kube.Scope, mark, value)
}
