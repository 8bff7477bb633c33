// Package effect gathers what a run would do that its operator would feel: what
// it restarts, drains and wipes. An action announces that as it plans.
package effect

import (
	"context"
	"slices"
	"sync"
)

// Effect completes the sentence "It ... node1".
type Effect string

// The effects on a host as a whole.
const (
	Drain  Effect = "drains"
	Reboot Effect = "reboots"
	Wipe   Effect = "wipes"
	// Replace is the loss of a cluster's present state.
	Replace Effect = "stops the cluster, and replaces its state, on"
)

// Restart is the restart of a program.
func Restart(what string) Effect { return Effect("restarts " + what + " on") }

// List holds effects in the order in which they were first announced.
type List struct {
	mu    sync.Mutex
	order []Effect
	hosts map[Effect][]string
}

type listKey struct{}

// Gather returns a context whose announcements go to the list.
func (l *List) Gather(ctx context.Context) context.Context {
	l.hosts = map[Effect][]string{}
	return context.WithValue(ctx, listKey{}, l)
}

// Announce notes an effect on a host, if anyone gathers them.
func Announce(ctx context.Context, e Effect, host string) {
	l, ok := ctx.Value(listKey{}).(*List)
	if !ok {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hosts[e] == nil {
		l.order = append(l.order, e)
	}
	if !slices.Contains(l.hosts[e], host) {
		l.hosts[e] = append(l.hosts[e], host)
	}
}

// All yields each effect with its hosts. It is for after the run.
func (l *List) All(yield func(Effect, []string) bool) {
	for _, e := range l.order {
		if !yield(e, l.hosts[e]) {
			return
		}
	}
}
