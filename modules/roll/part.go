package roll

import (
	"context"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Part is something that runs on one host, and that a change restarts.
type Part struct {
	// Name is its name in a sentence.
	Name      string
	Processes []process.Process
	// Files are what it runs with. Programs are kept only by [Part.KeepAll].
	Files, Programs []File
	// Gate, if set, says why the cluster cannot spare it now.
	Gate func(context.Context) error
	// Start makes it run with its files as they are, and Works waits until it does its job.
	Start, Works func(context.Context) error
	// Undo, if set, takes back what is in no file.
	Undo func(context.Context) error
	// OneWay says that a change which may be succeeding must not be taken back, since it rewrites data.
	OneWay bool
	// Final says that there is nothing to put back, as after a reboot.
	Final bool
}

// File is a file, and the copy that holds what worked until its successor does.
type File struct{ Path, Previous string }

// Beside returns files whose copies lie next to them.
func Beside(paths ...string) (files []File) {
	for _, path := range paths {
		files = append(files, File{path, path + ".previous"})
	}
	return files
}

var filesScript = sh.Flush + sh.Read(scripts, "files")

func withFiles(ctx context.Context, h *runtime.Host, verb string, files ...[]File) error {
	args := []string{verb}
	for _, f := range slices.Concat(files...) {
		args = append(args, f.Path, f.Previous)
	}
	_, err := h.Run(ctx, remote.Command{Script: filesScript, Args: args})
	return err
}

// KeepAll is for a change that several tasks make, before the one that calls [Roll.Change].
func (p Part) KeepAll(ctx context.Context, h *runtime.Host) error {
	return withFiles(ctx, h, "keep", p.Files, p.Programs)
}

// Forget removes the copies.
func (p Part) Forget(ctx context.Context, h *runtime.Host) error {
	return withFiles(ctx, h, "forget", p.Files, p.Programs)
}

// Forgetting removes the copies that a continued change has left, when it found nothing to restart.
func Forgetting(files []File) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		var queries []remote.Query
		for _, f := range files {
			queries = append(queries, remote.Query{Path: f.Previous})
		}
		found, err := h.Conn().Stat(ctx, queries...)
		if err != nil || !slices.ContainsFunc(found, func(f remote.FileInfo) bool { return f.Exists }) {
			return action.Plan{}, err
		}
		return action.Change("remove the copies", func(ctx context.Context) error { return withFiles(ctx, h, "forget", files) }), nil
	})
}
