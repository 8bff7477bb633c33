package task

import (
	"context"

	"github.com/kubekeel/kubekeel/runtime"
)

// Prepare says whether a task applies to a host. It may look at the host.
type Prepare func(ctx context.Context, h *runtime.Host) (bool, error)

// If applies a task when the condition holds.
func If(condition bool) Prepare {
	return func(context.Context, *runtime.Host) (bool, error) { return condition, nil }
}

// When is [If] for a condition that an earlier task decides.
func When(condition func() bool) Prepare {
	return func(context.Context, *runtime.Host) (bool, error) { return condition(), nil }
}

// All applies a task when every Prepare does. It stops at the first that does not.
func All(prepares ...Prepare) Prepare {
	return func(ctx context.Context, h *runtime.Host) (bool, error) {
		for _, p := range prepares {
			if ok, err := p(ctx, h); err != nil || !ok {
				return false, err
			}
		}
		return true, nil
	}
}

// Not applies a task when p does not.
func Not(p Prepare) Prepare {
	return func(ctx context.Context, h *runtime.Host) (bool, error) {
		ok, err := p(ctx, h)
		return !ok && err == nil, err
	}
}
