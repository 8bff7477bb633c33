package action

import (
	"cmp"
	"context"
	"time"

	"github.com/kubekeel/kubekeel/internal/boot"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/runtime"
)

// Reboot restarts a host, on every run, and waits until it answers with another boot ID.
// It drains no node, and the host's Facts stay those from before.
type Reboot struct {
	// Timeout defaults to nine minutes, which is within that of a task.
	Timeout time.Duration
}

// Plan implements [Action].
func (r Reboot) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	left, err := boot.ID(ctx, h)
	if err != nil {
		return Plan{}, err
	}
	effect.Announce(ctx, effect.Reboot, h.Name)
	return Change("$ systemctl reboot\n", func(ctx context.Context) error {
		if err := boot.Restart(ctx, h); err != nil {
			return err
		}
		return Do(ctx, h, Wait{For: h.Name + " to come back", Timeout: cmp.Or(r.Timeout, 9*time.Minute), Until: func(ctx context.Context, h *runtime.Host) error {
			_, err := boot.Next(ctx, h, left)
			return err
		}})
	}), nil
}
