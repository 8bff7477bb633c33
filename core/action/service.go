package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// ServiceState is whether a unit should run.
type ServiceState string

// The empty ServiceState leaves the unit running or not, as it is.
const (
	Running ServiceState = "running"
	Stopped ServiceState = "stopped"
	// Restarted restarts the unit on every run.
	Restarted ServiceState = "restarted"
)

// Service brings a systemd unit into a state.
type Service struct {
	Name  string
	State ServiceState
	// Enabled says whether the unit starts at boot. Nil leaves that as it is.
	Enabled *bool
	// RestartOn lists files. The host records their digests at each start, and
	// the unit is restarted when they differ, whichever run changed them.
	RestartOn []string
	// Scope is the scope of that record; see [Copy].
	Scope string
}

type unit struct {
	loaded, active, enabled bool
	// stale says that systemd has not read the present unit file.
	stale bool
}

// Plan implements [Action].
func (s Service) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	u, err := s.inspect(ctx, h)
	if err != nil {
		return Plan{}, err
	}
	files, outdated, err := s.files(ctx, h)
	if err != nil {
		return Plan{}, err
	}
	verbs := s.verbs(u, outdated)
	if len(verbs) == 0 {
		return Plan{}, nil
	}
	if slices.Contains(verbs, "restart") {
		effect.Announce(ctx, effect.Restart(s.Name), h.Name)
	}
	var diff strings.Builder
	for _, verb := range verbs {
		fmt.Fprintf(&diff, "$ systemctl %s %s\n", verb, remote.Quote(s.Name))
	}
	return Change(diff.String(), func(ctx context.Context) error {
		cmd := remote.Command{Script: changeUnit, Args: append([]string{s.Name, fmt.Sprint(u.stale || !u.loaded || outdated)}, verbs...)}
		if _, err := h.Run(ctx, cmd); err != nil {
			return err
		}
		if outdated && (slices.Contains(verbs, "start") || slices.Contains(verbs, "restart")) {
			return h.Conn().SetMark(ctx, s.Scope, s.mark(), files)
		}
		return nil
	}), nil
}

// Started returns an action that leaves the unit alone, and records that it runs with its
// RestartOn files as they are now. It does nothing for a unit that is not active.
func (s Service) Started() Action {
	return Func(func(ctx context.Context, h *runtime.Host) (Plan, error) {
		u, err := s.inspect(ctx, h)
		if err != nil || !u.active {
			return Plan{}, err
		}
		files, outdated, err := s.files(ctx, h)
		if err != nil || !outdated {
			return Plan{}, err
		}
		return Change("record the files that "+s.Name+" runs with\n", func(ctx context.Context) error {
			return h.Conn().SetMark(ctx, s.Scope, s.mark(), files)
		}), nil
	})
}

var changeUnit = sh.Read(scripts, "change-unit")

func (s Service) verbs(u unit, outdated bool) []string {
	var verbs []string
	switch {
	case s.Enabled == nil:
	case *s.Enabled && !u.enabled:
		verbs = append(verbs, "enable")
	case !*s.Enabled && u.enabled:
		verbs = append(verbs, "disable")
	}
	switch {
	case s.State == Stopped && u.active:
		verbs = append(verbs, "stop")
	case s.State == Stopped:
	case s.State == Restarted, u.active && outdated:
		verbs = append(verbs, "restart")
	case s.State == Running && !u.active:
		verbs = append(verbs, "start")
	}
	return verbs
}

func (s Service) inspect(ctx context.Context, h *runtime.Host) (unit, error) {
	out, err := h.Run(ctx, remote.Command{Args: []string{
		"systemctl", "show", "-p", "LoadState,ActiveState,SubState,UnitFileState,NeedDaemonReload", "--", s.Name,
	}})
	if err != nil {
		return unit{}, err
	}
	var u unit
	for _, property := range strings.Fields(string(out.Stdout)) {
		switch property {
		case "LoadState=loaded":
			u.loaded = true
		case "ActiveState=active", "ActiveState=activating", "ActiveState=reloading":
			u.active = true
		case "UnitFileState=enabled":
			u.enabled = true
		case "UnitFileState=static", "UnitFileState=generated", "UnitFileState=indirect", "UnitFileState=alias":
			// systemctl can neither enable nor disable these.
			u.enabled = s.Enabled != nil && *s.Enabled
		case "NeedDaemonReload=yes":
			u.stale = true
		}
	}
	return u, nil
}

func (s Service) mark() string { return "service/" + strings.TrimSuffix(s.Name, ".service") }

// files returns one digest of the RestartOn files, and whether the unit was last
// started with others.
func (s Service) files(ctx context.Context, h *runtime.Host) (sum string, outdated bool, err error) {
	if len(s.RestartOn) == 0 {
		return "", false, nil
	}
	paths := slices.Sorted(slices.Values(s.RestartOn))
	queries := make([]remote.Query, len(paths))
	for i, path := range paths {
		queries[i].Path = path
	}
	found, err := h.Conn().Stat(ctx, queries...)
	if err != nil {
		return "", false, err
	}
	var list []byte
	for i, path := range paths {
		content, promised := step.Promised(ctx, h, path)
		if !promised {
			content = found[i].SHA256
		}
		list = fmt.Appendf(list, "%s %s\n", content, path)
	}
	sum = digest(list)
	started, err := h.Conn().Mark(ctx, s.mark())
	return sum, started != sum, err
}
