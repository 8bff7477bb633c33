package cluster

import (
	"bytes"
	"context"
	"fmt"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// ReadFile returns a small file of a host's, or nil if it is absent or empty.
func ReadFile(ctx context.Context, h *runtime.Host, path string) ([]byte, error) {
	found, err := h.Conn().Stat(ctx, remote.Query{Path: path, Content: true})
	if err != nil || len(found[0].Content) == 0 {
		return nil, err
	}
	return found[0].Content, nil
}

// ReadFiles returns a host's text files in one round trip. One that is absent is
// empty. They are streamed, so that no key ends up in an error.
func ReadFiles(ctx context.Context, h *runtime.Host, paths ...string) ([][]byte, error) {
	var out bytes.Buffer
	if _, err := h.Run(ctx, remote.Command{Script: readScript, Args: paths, Stdout: &out}); err != nil {
		return nil, err
	}
	texts := bytes.Split(out.Bytes(), []byte{0})
	if len(texts) != len(paths)+1 {
		return nil, fmt.Errorf("one of %s is not a text file", paths)
	}
	return texts[:len(paths)], nil
}

var readScript = sh.Read(scripts, "read")
