package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubekeel/kubekeel/internal/filemode"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// FileState is what a path should be.
type FileState string

// The empty FileState leaves a path what it is, and needs it to exist.
const (
	Directory FileState = "directory"
	Link      FileState = "link"
	// Absent removes a folder with all that it holds, except for other file systems.
	Absent FileState = "absent"
)

// File makes a folder or a symbolic link, removes a path, or gives one its mode and owner.
type File struct {
	Path  string
	State FileState
	// Target is where a Link leads.
	Target string
	// Mode and Owner are left alone when empty. A new folder has 0755 and root.
	Mode  fs.FileMode
	Owner string
}

var lookScript, fileScript = sh.Read(scripts, "look"), sh.Read(scripts, "file")

// entry is what is at a path. The FileInfo is of what a link leads to.
type entry struct {
	remote.FileInfo
	isLink bool
	target string
}

func lookAt(ctx context.Context, h *runtime.Host, file string) (e entry, err error) {
	out, err := h.Run(ctx, remote.Command{Script: lookScript, Args: []string{file}})
	if err != nil {
		return e, err
	}
	status, link, _ := strings.Cut(string(out.Stdout), "\n")
	e.target, e.isLink = strings.CutPrefix(strings.TrimSuffix(link, "\n"), "link ")
	if fields := strings.Split(status, ":"); len(fields) == 6 {
		mode, _ := strconv.ParseUint(fields[1], 8, 32)
		e.Exists, e.Mode, e.Owner, e.Group = true, filemode.WithFlags(fs.FileMode(mode)), fields[2], fields[3]
		e.UID, _ = strconv.Atoi(fields[4])
		e.GID, _ = strconv.Atoi(fields[5])
		if fields[0] == "directory" {
			e.Mode |= fs.ModeDir
		}
	}
	return e, nil
}

// Plan implements [Action].
func (f File) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	if !path.IsAbs(f.Path) {
		return Plan{}, Permanent(fmt.Errorf("the path %q is not absolute: start it with /", f.Path))
	}
	f.Path = path.Clean(f.Path)
	found, err := lookAt(ctx, h, f.Path)
	if err != nil {
		return Plan{}, err
	}
	verb, diff, err := f.decide(found)
	if err != nil || diff == "" {
		return Plan{}, err
	}
	return Change(diff, func(ctx context.Context) error {
		var mode string
		if f.Mode != 0 {
			mode = inOctal(f.Mode)
		}
		_, err := h.Run(ctx, remote.Command{Script: fileScript, Args: []string{verb, f.Path, f.Target, mode, f.Owner}})
		if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
			exit.Command = strings.TrimSpace(diff)
		}
		return err
	}), nil
}

func (f File) decide(found entry) (verb, diff string, err error) {
	switch there := found.Exists || found.isLink; {
	case f.State == Absent && !there:
		return "", "", nil
	case f.State == Absent && found.Mode.IsDir() && !found.isLink:
		return "remove", f.Path + ": remove the folder, with all that it holds\n", refuseVital(f.Path)
	case f.State == Absent:
		return "remove", f.Path + ": remove\n", refuseVital(f.Path)
	case f.State == Link && (f.Target == "" || f.Mode != 0 || f.Owner != ""):
		return "", "", Permanent(errors.New("a link needs a target, and has no mode or owner of its own"))
	case f.State == Link && there && !found.isLink:
		return "", "", Permanent(fmt.Errorf("%s exists and is no link\n  Remove it in an earlier task.", f.Path))
	case f.State == Link && found.target == f.Target:
		return "", "", nil
	case f.State == Link:
		return "link", f.Path + ": link to " + f.Target + "\n", nil
	case f.State != Directory && f.State != "":
		return "", "", Permanent(fmt.Errorf("a path has no state %q", f.State))
	case f.State == Directory && !there:
		return "folder", f.Path + ": new folder\n", nil
	case f.State == Directory && !found.Mode.IsDir():
		return "", "", Permanent(fmt.Errorf("%s exists and is no folder\n  Remove it in an earlier task.", f.Path))
	case !found.Exists:
		return "", "", missingError{f.Path, "Make it in an earlier task."}
	}
	return "access", accessDiff(f.Path, found.FileInfo, filemode.WithFlags(f.Mode), f.Owner), nil
}

// inOctal has five digits, without which chmod would keep a folder's setgid bit.
func inOctal(mode fs.FileMode) string { return fmt.Sprintf("%05o", filemode.Unix(mode)) }

// vital are the folders that a variable which is empty by mistake most likely leads to.
var vital = []string{"/", "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/proc", "/root", "/run", "/sbin", "/sys", "/usr", "/usr/bin", "/usr/lib", "/usr/sbin", "/var", "/var/lib"}

func refuseVital(folder string) error {
	if slices.Contains(vital, folder) {
		return Permanent(fmt.Errorf("kk does not delete %s, or all that it holds\n  Check the path and its variables.", folder))
	}
	return nil
}
