package action

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Copy makes a file on the host equal to Source. The file is always wholly old
// or wholly new.
type Copy struct {
	Source Source
	Dest   string
	// Mode and Owner ("user" or "user:group") default to those of the file that
	// is replaced, else to 0644 and root.
	Mode  fs.FileMode
	Owner string
	// Scope groups files in the host's record, so that [Uninstall] can remove them.
	Scope string
	// Secret keeps the content out of diffs.
	Secret bool
}

// Plan implements [Action].
func (c Copy) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	return Copies{c}.Plan(ctx, h)
}

// Copies is several files, inspected in one round trip and sent side by side.
type Copies []Copy

// filesAtOnce overlaps the round trips of small files.
const filesAtOnce = 4

// Plan implements [Action].
func (cs Copies) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	if len(cs) == 0 {
		return Plan{}, nil
	}
	contents := make([]Content, len(cs))
	queries := make([]remote.Query, len(cs))
	for i, c := range cs {
		content, err := c.Source()
		if err != nil {
			return Plan{}, Permanent(err)
		}
		contents[i] = content
		queries[i] = remote.Query{Path: c.Dest, SHA256: content.SHA256, Content: !c.Secret && content.Size <= maxDiffSize}
	}
	found, err := h.Conn().Stat(ctx, queries...)
	if err != nil {
		return Plan{}, err
	}
	var uploads []upload
	var diff strings.Builder
	for i, c := range cs {
		if found[i].Mode.IsDir() {
			return Plan{}, Permanent(fmt.Errorf("%s is a folder; give the path of the file itself", c.Dest))
		}
		u := c.upload(contents[i], found[i])
		change, err := u.diff(found[i], c.Secret)
		if err != nil {
			return Plan{}, err
		}
		if change != "" {
			diff.WriteString(change)
			uploads = append(uploads, u)
			step.Promise(ctx, h, c.Dest, u.SHA256)
		}
	}
	if len(uploads) == 0 {
		return Plan{}, nil
	}
	return Change(diff.String(), func(ctx context.Context) error {
		var g errgroup.Group
		g.SetLimit(filesAtOnce)
		for _, u := range uploads {
			g.Go(func() error { return u.send(ctx, h) })
		}
		return g.Wait()
	}), nil
}

type upload struct {
	remote.File
	content Content
}

func (c Copy) upload(content Content, old remote.FileInfo) upload {
	file := remote.File{Path: c.Dest, Mode: withFlags(c.Mode), Owner: c.Owner, Size: content.Size, SHA256: content.SHA256, Scope: c.Scope}
	if !old.Exists {
		file.Mode = cmp.Or(file.Mode, 0o644)
		return upload{file, content}
	}
	file.Mode = cmp.Or(file.Mode, old.Mode&modeBits)
	if file.Owner == "" && (old.UID != 0 || old.GID != 0) {
		file.Owner = fmt.Sprintf("%d:%d", old.UID, old.GID)
	}
	return upload{file, content}
}

// withFlags turns the special bits of a mode written in octal, such as 0o4755,
// into Go's flags, in which hosts report them.
func withFlags(mode fs.FileMode) fs.FileMode {
	for i, flag := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&(0o1000<<i) != 0 {
			mode |= flag
		}
	}
	return mode & modeBits
}

func (u upload) send(ctx context.Context, h *runtime.Host) error {
	step.Settle(ctx, h, u.Path)
	r, err := u.content.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return h.Conn().Put(ctx, u.File, report.Transfer(ctx, r, u.Size))
}
