// Package boot restarts a host, and tells its boots apart.
package boot

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// ID returns that of the running boot.
func ID(ctx context.Context, h *runtime.Host) (string, error) {
	out, err := h.Run(ctx, remote.Command{Args: []string{"cat", "/proc/sys/kernel/random/boot_id"}})
	return strings.TrimSpace(string(out.Stdout)), err
}

// Restart returns once the host has been told to reboot.
func Restart(ctx context.Context, h *runtime.Host) error {
	_, err := h.Run(ctx, remote.Command{Script: "sync && systemctl reboot"})
	// The host may end the command, or the connection, before it has answered.
	if exit, ok := errors.AsType[*runtime.ExitError](err); (ok && exit.Output.ExitCode > 128) || errors.Is(err, remote.ErrLost) {
		return nil
	}
	return err
}

// Next returns the ID of a boot other than the one that the host is leaving, or says what it saw.
func Next(ctx context.Context, h *runtime.Host, left string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline.Of(ctx, 30*time.Second))
	defer cancel()
	id, err := ID(ctx, h)
	switch {
	case err != nil:
		// A host on its way down or up refuses logins in ways that at other times would be final.
		return "", errors.New(err.Error())
	case id == left:
		return "", errors.New("it has not gone down")
	}
	return id, nil
}
