package action

import (
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
)

// Uninstall removes the files and marks of this Scope, and puts back any files
// that they replaced.
type Uninstall struct {
	Scope string
}

// Plan implements [Action].
func (u Uninstall) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	paths, err := h.Conn().Installed(ctx, u.Scope)
	if err != nil {
		return Plan{}, err
	}
	diff := "remove " + strings.Join(paths, "\nremove ") + "\n"
	if len(paths) == 0 {
		if marked, err := h.Conn().HasMarks(ctx, u.Scope); err != nil || !marked {
			return Plan{}, err
		}
		diff = "remove the marks of " + u.Scope + " from the host's record\n"
	}
	return Change(diff, func(ctx context.Context) error { return h.Conn().Uninstall(ctx, u.Scope) }), nil
}
