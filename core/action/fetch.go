package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Fetch saves a host's file on the workstation, as Dest/HOST/NAME, where only
// the user can read it. The copy is always wholly old or wholly new.
type Fetch struct {
	// Src is a file on the host.
	Src string
	// Dest is a folder on the workstation.
	Dest string
}

// Plan implements [Action].
func (f Fetch) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	found, err := h.Conn().Stat(ctx, remote.Query{Path: f.Src})
	if err != nil {
		return Plan{}, err
	}
	file := found[0]
	switch {
	case !file.Exists:
		return Plan{}, fmt.Errorf("%s does not exist on the host", f.Src)
	case !file.Mode.IsRegular():
		return Plan{}, Permanent(fmt.Errorf("%s is not a plain file\n  Pack a folder with tar first, and fetch that.", f.Src))
	}
	local := filepath.Join(f.Dest, h.Name, path.Base(path.Clean(f.Src)))
	saved, err := LocalFile(local)()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Plan{}, Permanent(err)
	}
	if saved.SHA256 == file.SHA256 {
		return Plan{}, nil
	}
	diff := fmt.Sprintf("%s: save as %s, %d bytes\n", f.Src, local, file.Size)
	return Change(diff, func(ctx context.Context) error { return f.save(ctx, h, local, file.Size) }), nil
}

func (f Fetch) save(ctx context.Context, h *runtime.Host, local string, size int64) error {
	if err := os.MkdirAll(filepath.Dir(local), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(local), ".kubekeel-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())

	r, w := io.Pipe()
	go func() {
		_, err := h.Run(ctx, remote.Command{Args: []string{"cat", "--", f.Src}, Stdout: w})
		w.CloseWithError(err)
	}()
	_, err = io.Copy(temp, report.Transfer(ctx, r, size))
	r.CloseWithError(err)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), local)
}
