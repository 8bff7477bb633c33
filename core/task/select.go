package task

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/runtime"
)

// Selector chooses a task's hosts when the task's turn comes.
type Selector func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error)

// AllHosts selects every host.
func AllHosts(_ context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	return rt.Hosts(), nil
}

// Role selects the hosts that have the role.
func Role(role string) Selector {
	return func(_ context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		return rt.Role(role), nil
	}
}

// Host selects one host by name.
func Host(name string) Selector {
	return func(_ context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		if h := rt.Host(name); h != nil {
			return []*runtime.Host{h}, nil
		}
		return nil, fmt.Errorf("there is no host named %q", name)
	}
}

// Union selects the hosts of all the selectors, each once.
func Union(selectors ...Selector) Selector {
	return func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		var all []*runtime.Host
		seen := map[*runtime.Host]bool{}
		for _, s := range selectors {
			hosts, err := s(ctx, rt)
			if err != nil {
				return nil, err
			}
			for _, h := range hosts {
				if !seen[h] {
					seen[h] = true
					all = append(all, h)
				}
			}
		}
		return all, nil
	}
}

// Where narrows a selector. Unlike a [Prepare], it leaves no "skipped" behind.
func (s Selector) Where(keep func(h *runtime.Host) bool) Selector {
	return func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		hosts, err := s(ctx, rt)
		return slices.DeleteFunc(slices.Clone(hosts), func(h *runtime.Host) bool { return !keep(h) }), err
	}
}
