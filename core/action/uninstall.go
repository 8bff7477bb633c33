package action

import (
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
)

// Uninstall removes the files that were copied with this Scope, and puts back
// any that they replaced.
type Uninstall struct {
	Scope string
}

// Plan implements [Action].
func (u Uninstall) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	paths, err := h.Conn().Installed(ctx, u.Scope)
	if err != nil || len(paths) == 0 {
		return Plan{}, err
	}
	diff := "remove " + strings.Join(paths, "\nremove ") + "\n"
	return Change(diff, func(ctx context.Context) error { return h.Conn().Uninstall(ctx, u.Scope) }), nil
}
