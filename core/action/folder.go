package action

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Folder makes a folder on the host hold what a [Tree] does. Each file is as a [Copy],
// except that many small ones travel together, and stay out of the host's record.
type Folder struct {
	Source Tree
	Dest   string
	// Mode, Owner and Validate are for the files. Without a Mode, one that its owner may run gets 0755.
	Mode     fs.FileMode
	Owner    string
	Validate string
	// PreserveMode gives the files, and the folders below Dest, the modes that they have on the workstation.
	PreserveMode bool
	// Delete removes what Source does not have, except on other file systems.
	Delete bool
	// Secret, if set, says which files show no diff.
	Secret func(Source) bool
}

// Plan implements [Action].
func (f Folder) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	f.Dest = path.Clean(f.Dest)
	var plans []Plan
	// Deleting comes last, so that a file which is not valid costs none.
	for _, plan := range []Func{f.planFolders, f.planFiles, f.planDeletion} {
		p, err := plan(ctx, h)
		if err != nil {
			return Plan{}, err
		}
		if p.Apply != nil {
			plans = append(plans, p)
		}
	}
	if plans == nil {
		return Plan{}, nil
	}
	var diff strings.Builder
	for _, p := range plans {
		diff.WriteString(p.Diff)
	}
	return Change(diff.String(), func(ctx context.Context) error {
		for _, p := range plans {
			if _, err := p.Apply(ctx); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func (f Folder) planFiles(ctx context.Context, h *runtime.Host) (Plan, error) {
	files := make(Copies, len(f.Source.files))
	for i, file := range f.Source.files {
		c := Copy{Source: file.source, Dest: path.Join(f.Dest, file.name), Mode: f.Mode, Owner: f.Owner, Validate: f.Validate}
		c.Secret = f.Secret != nil && f.Secret(file.source)
		if f.PreserveMode {
			c.Mode = file.mode
		} else if file.mode&0o100 != 0 {
			c.Mode = cmp.Or(c.Mode, 0o755)
		}
		files[i] = c
	}
	return files.plan(ctx, h, true)
}

// planFolders makes those that no file brings about, and those whose modes matter before a file is in them.
func (f Folder) planFolders(ctx context.Context, h *runtime.Host) (Plan, error) {
	filled := map[string]bool{}
	for _, file := range slices.Concat(f.Source.files, f.Source.folders[min(1, len(f.Source.folders)):]) {
		filled[path.Dir(file.name)] = true
	}
	var queries []remote.Query
	var modes []fs.FileMode
	for _, folder := range f.Source.folders {
		var mode fs.FileMode
		if f.PreserveMode && folder.name != "." {
			mode = folder.mode
		}
		if mode != 0 || !filled[folder.name] {
			queries, modes = append(queries, remote.Query{Path: path.Join(f.Dest, folder.name)}), append(modes, mode)
		}
	}
	found, err := h.Conn().Stat(ctx, queries...)
	if err != nil {
		return Plan{}, err
	}
	var diff strings.Builder
	byMode := map[fs.FileMode][]string{}
	for i, q := range queries {
		change := q.Path + ": new folder\n"
		if found[i].Mode.IsDir() {
			change = accessDiff(q.Path, found[i], modes[i], "")
		} else if found[i].Exists {
			return Plan{}, Permanent(fmt.Errorf("%s exists and is no folder\n  Remove it in an earlier task.", q.Path))
		}
		if change != "" {
			diff.WriteString(change)
			byMode[modes[i]] = append(byMode[modes[i]], q.Path)
		}
	}
	if len(byMode) == 0 {
		return Plan{}, nil
	}
	return Change(diff.String(), func(ctx context.Context) error {
		for _, mode := range slices.Sorted(maps.Keys(byMode)) {
			err := forAll(ctx, h, byMode[mode], "mkdir", "-p")
			if err == nil && mode != 0 {
				err = forAll(ctx, h, byMode[mode], "chmod", inOctal(mode))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func (f Folder) planDeletion(ctx context.Context, h *runtime.Host) (Plan, error) {
	if !f.Delete {
		return Plan{}, nil
	}
	if err := refuseVital(f.Dest); err != nil {
		return Plan{}, err
	}
	var list bytes.Buffer
	if _, err := h.Run(ctx, remote.Command{Script: listScript, Args: []string{f.Dest}, Stdout: &list}); err != nil {
		return Plan{}, err
	}
	isWanted := map[string]bool{}
	for _, file := range slices.Concat(f.Source.files, f.Source.folders) {
		isWanted[file.name] = true
	}
	var extra []string
	for name := range strings.SplitSeq(strings.TrimSuffix(list.String(), "\x00"), "\x00") {
		// A folder goes with all that it holds.
		if name = path.Clean(name); !isWanted[name] && isWanted[path.Dir(name)] {
			extra = append(extra, path.Join(f.Dest, name))
		}
	}
	if extra == nil {
		return Plan{}, nil
	}
	slices.Sort(extra)
	return Change(strings.Join(extra, ": remove\n")+": remove\n", func(ctx context.Context) error {
		return forAll(ctx, h, extra, "rm", "-rf", "--one-file-system")
	}), nil
}

var listScript = sh.Read(scripts, "list")

// forAll runs a program on any number of paths.
func forAll(ctx context.Context, h *runtime.Host, paths []string, program ...string) error {
	for some := range slices.Chunk(paths, 250) {
		if _, err := h.Run(ctx, remote.Command{Args: slices.Concat(program, some)}); err != nil {
			return err
		}
	}
	return nil
}
