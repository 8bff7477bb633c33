package action

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/internal/filemode"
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
	// Secret keeps the content out of diffs, also out of that of the file's next change.
	Secret bool
	// Validate is a script that finds the new content at "$FILE", beside Dest.
	// Unless it exits 0, nothing is written. A dry run does not run it.
	Validate string
}

// Plan implements [Action].
func (c Copy) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	return Copies{c}.Plan(ctx, h)
}

// Copies is several files, inspected in one round trip and sent side by side.
type Copies []Copy

// maxDiffs is the most files of one action whose changes are shown line by line.
const maxDiffs = 200

// Plan implements [Action].
func (cs Copies) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	return cs.plan(ctx, h, false)
}

// plan may send many files together, and so past the host's record, if they are a folder's.
func (cs Copies) plan(ctx context.Context, h *runtime.Host, ofFolder bool) (Plan, error) {
	if len(cs) == 0 {
		return Plan{}, nil
	}
	all, found, err := cs.look(ctx, h)
	if err != nil {
		return Plan{}, err
	}
	var uploads []upload
	var diff strings.Builder
	for i, u := range all {
		if found[i].Mode.IsDir() {
			return Plan{}, Permanent(fmt.Errorf("%s is a folder; give the path of the file itself", u.Path))
		}
		change, err := u.diff(found[i], u.Secret || len(uploads) >= maxDiffs)
		if err != nil {
			return Plan{}, err
		}
		if change != "" {
			diff.WriteString(change)
			uploads = append(uploads, u)
			step.Promise(ctx, h, u.Path, u.SHA256)
		}
	}
	if len(uploads) == 0 {
		return Plan{}, nil
	}
	return Change(diff.String(), func(ctx context.Context) error { return send(ctx, h, uploads, ofFolder) }), nil
}

// look asks about many files twice, since few of them will need their content.
func (cs Copies) look(ctx context.Context, h *runtime.Host) ([]upload, []remote.FileInfo, error) {
	contents := make([]Content, len(cs))
	queries := make([]remote.Query, len(cs))
	isShown := func(i int) bool { return !cs[i].Secret && contents[i].Size <= maxDiffSize }
	for i, c := range cs {
		var err error
		if contents[i], err = c.Source(); err != nil {
			return nil, nil, Permanent(err)
		}
		queries[i] = remote.Query{Path: c.Dest, SHA256: contents[i].SHA256, Content: isShown(i) && len(cs) <= maxDiffs}
	}
	found, err := step.Stat(ctx, h, queries)
	if err != nil {
		return nil, nil, err
	}
	var differing []int
	var again []remote.Query
	for i, q := range queries {
		if isShown(i) && !q.Content && found[i].Exists && found[i].SHA256 != q.SHA256 && len(again) < maxDiffs {
			q.Content = true
			differing, again = append(differing, i), append(again, q)
		}
	}
	withContent, err := h.Conn().Stat(ctx, again...)
	for n, info := range withContent {
		found[differing[n]] = info
	}
	uploads := make([]upload, len(cs))
	for i, c := range cs {
		uploads[i] = c.upload(contents[i], found[i])
	}
	return uploads, found, err
}

func (c Copy) upload(content Content, old remote.FileInfo) upload {
	file := remote.File{Path: c.Dest, Mode: filemode.WithFlags(c.Mode), Owner: c.Owner, Size: content.Size, SHA256: content.SHA256, Scope: c.Scope, Secret: c.Secret}
	if !old.Exists {
		file.Mode = cmp.Or(file.Mode, 0o644)
	} else {
		file.Mode = cmp.Or(file.Mode, old.Mode&modeBits)
	}
	if file.Owner == "" && (old.UID != 0 || old.GID != 0) {
		file.Owner = fmt.Sprintf("%d:%d", old.UID, old.GID)
	}
	needsRecord := c.Scope != "" || c.Secret || old.Secret
	return upload{File: file, content: content, validate: c.Validate, isPlain: !needsRecord && old.Mode.IsRegular() && content.Size <= smallFile}
}
