package action

import (
	"bytes"
	"context"
	"strconv"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Edit changes part of a small file that belongs to someone else, such as
// /etc/hosts. The file keeps its mode and owner, and stays out of the host's
// record. A missing file counts as empty.
type Edit struct {
	Path string
	// Change returns the wanted text. Given its own result, it must change nothing.
	Change func(text string) (string, error)
	// Secret keeps the content out of diffs.
	Secret bool
	// Validate is that of [Copy].
	Validate string
}

var replaceScript = sh.Read(scripts, "replace")

// Plan implements [Action].
func (e Edit) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	var old bytes.Buffer
	if _, err := h.Run(ctx, remote.Command{Script: `[ ! -e "$1" ] || cat "$1"`, Args: []string{e.Path}, Stdout: &old}); err != nil {
		return Plan{}, err
	}
	wanted, err := e.Change(old.String())
	if err != nil || wanted == old.String() {
		return Plan{}, err
	}
	diff := e.Path + ": new content\n"
	if !e.Secret {
		diff = Diff(e.Path, old.String(), wanted)
	}
	content, _ := Bytes([]byte(wanted))()
	step.Promise(ctx, h, e.Path, content.SHA256)
	return Change(diff, func(ctx context.Context) error {
		if err := validate(ctx, h, e.Validate, e.Path, content); err != nil {
			return err
		}
		step.Settle(ctx, h, e.Path)
		_, err := h.Run(ctx, remote.Command{
			Script: sh.Flush + replaceScript,
			Args:   []string{e.Path, digest(old.Bytes()), strconv.Itoa(len(wanted))},
			Stdin:  bytes.NewReader([]byte(wanted)),
		})
		return err
	}), nil
}
