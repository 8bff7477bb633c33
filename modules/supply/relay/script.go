package relay

import (
	"context"
	"embed"
	"io"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

//go:embed sh
var scripts embed.FS

var script = sh.Read(scripts, "relay")

// command calls a function of sh/relay.sh.
func command(env []string, stdin io.Reader, call ...string) remote.Command {
	return remote.Command{Script: `exec bash -c "$RELAY" relay "$@"`, Args: call, Env: append([]string{"RELAY=" + script, "FROM=", "ZIPPED="}, env...), Stdin: stdin}
}

func run(ctx context.Context, h *runtime.Host, env []string, stdin io.Reader, call ...string) error {
	_, err := h.Run(ctx, command(env, stdin, call...))
	return err
}
