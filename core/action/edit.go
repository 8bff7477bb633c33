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
}

// replaceScript takes a path, the digest of what was read and the new size. A
// file that is a mount point, as in a container, cannot be replaced by renaming.
const replaceScript = `file=$(readlink -f "$1") || exit
new=${file%/*}/.kubekeel-edit-${file##*/}.tmp
trap 'rm -f "$new"' EXIT
if [ -e "$file" ]; then
	cp -a "$file" "$new" || exit
	[ "$(sha256sum <"$new")" = "$2  -" ] || { echo "$1 changed while it was being edited" >&2; exit 1; }
fi
cat >"$new" && [ "$(stat -c %s "$new")" = "$3" ] && flush "$new" || exit
if mountpoint -q "$file"; then cat "$new" >"$file"; else mv -f "$new" "$file"; fi`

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
	step.Promise(ctx, h, e.Path, digest([]byte(wanted)))
	return Change(diff, func(ctx context.Context) error {
		step.Settle(ctx, h, e.Path)
		_, err := h.Run(ctx, remote.Command{
			Script: sh.Flush + replaceScript,
			Args:   []string{e.Path, digest(old.Bytes()), strconv.Itoa(len(wanted))},
			Stdin:  bytes.NewReader([]byte(wanted)),
		})
		return err
	}), nil
}
