package action

import (
	"bytes"
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Command runs a script or a program, as root unless AsUser is set. It counts
// as a change each time it runs, unless it is ReadOnly.
type Command struct {
	// Script is run by sh, with Args as $1 and up. Pass data in Args or Env, so
	// that it is never parsed as shell.
	Script string
	// Args without a Script is a program and its arguments.
	Args []string
	// Env holds NAME=value pairs. Unlike Args, they show in no process list.
	Env   []string
	Stdin []byte
	// AsUser runs the command as the login user.
	AsUser bool

	// ReadOnly promises that the command changes nothing, so a dry run runs it.
	ReadOnly bool
	// Unless is a read-only script with the same Env and, if there is a Script,
	// the same Args. When it exits 0 there is nothing to do.
	Unless string
	// Creates is a path. When it exists there is nothing to do.
	Creates string
}

// Plan implements [Action].
func (c Command) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	if done, err := c.done(ctx, h); done || err != nil {
		return Plan{}, err
	}
	cmd := remote.Command{Script: c.Script, Args: c.Args, Env: c.Env, AsUser: c.AsUser}
	if c.Stdin != nil {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	run := func(ctx context.Context) (Result, error) { return step.Exec(ctx, h, cmd) }
	if c.ReadOnly {
		result, err := run(ctx)
		return Plan{Result: result}, err
	}
	return Plan{Diff: "$ " + strings.TrimSpace(cmd.String()) + "\n", Apply: run}, nil
}

func (c Command) done(ctx context.Context, h *runtime.Host) (bool, error) {
	var guards []remote.Command
	if c.Creates != "" {
		guards = append(guards, remote.Command{Script: `[ -e "$1" ]`, Args: []string{c.Creates}, AsUser: c.AsUser})
	}
	if c.Unless != "" {
		guard := remote.Command{Script: c.Unless, Env: c.Env, AsUser: c.AsUser}
		if c.Script != "" {
			guard.Args = c.Args
		}
		guards = append(guards, guard)
	}
	for _, guard := range guards {
		if out, err := h.Conn().Run(ctx, guard); err != nil || out.ExitCode == 0 {
			return err == nil, err
		}
	}
	return false, nil
}
