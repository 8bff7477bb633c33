package action

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Line makes a file have a line once. It is an [Edit], and keeps the file's line ends.
type Line struct {
	Path string
	Line string
	// Match, if set, finds the lines that Line stands for. It replaces the first, and the others go.
	Match *regexp.Regexp
	// Before, if set, finds the line above which a new one is put. Otherwise that goes to the end.
	Before *regexp.Regexp
	// Absent removes Line, and all that Match finds.
	Absent bool
	// Create makes a missing file, which is otherwise an error.
	Create bool
	// Secret and Validate are those of [Edit].
	Secret   bool
	Validate string
}

const maxEdited = 16 << 20

// Plan implements [Action].
func (l Line) Plan(ctx context.Context, h *runtime.Host) (Plan, error) {
	if strings.ContainsAny(l.Line, "\r\n") {
		return Plan{}, Permanent(errors.New("the line holds a line break; give one line, or use a template"))
	}
	found, err := h.Conn().Stat(ctx, remote.Query{Path: l.Path})
	if err != nil {
		return Plan{}, err
	}
	switch file := found[0]; {
	case !file.Exists && !l.Create && !l.Absent:
		return Plan{}, missingError{l.Path, "Make it in an earlier task, or set create."}
	case !file.Mode.IsRegular() || file.Size > maxEdited:
		return Plan{}, Permanent(fmt.Errorf("%s is not a plain file of at most %d MiB, so kk cannot edit it", l.Path, maxEdited>>20))
	}
	change := func(text string) (string, error) { return l.in(text), nil }
	return Edit{Path: l.Path, Change: change, Secret: l.Secret || found[0].Secret, Validate: l.Validate}.Plan(ctx, h)
}

func (l Line) in(text string) string {
	const byteOrderMark = "\ufeff"
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		return byteOrderMark + l.in(rest)
	}
	lines, end := slices.Collect(strings.Lines(text)), "\n"
	if len(lines) > 0 && strings.HasSuffix(lines[0], "\r\n") {
		end = "\r\n"
	}
	bare := func(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }
	isOurs := func(line string) bool {
		isGiven := l.Line != "" || l.Match == nil
		return (isGiven && bare(line) == l.Line) || (l.Match != nil && l.Match.MatchString(bare(line)))
	}
	wanted, at := l.Line+end, slices.IndexFunc(lines, isOurs)
	if at >= 0 && bare(lines[at]) == l.Line {
		wanted = lines[at]
	}
	if lines = slices.DeleteFunc(lines, isOurs); l.Absent {
		return strings.Join(lines, "")
	}
	if at < 0 && l.Before != nil {
		at = slices.IndexFunc(lines, func(line string) bool { return l.Before.MatchString(bare(line)) })
	}
	if at < 0 {
		if at = len(lines); at > 0 && !strings.HasSuffix(lines[at-1], "\n") {
			lines[at-1] += end
		}
	}
	return strings.Join(slices.Insert(lines, at, wanted), "")
}

// missingError is a file that an earlier task may make, which a dry run has not done.
type missingError struct{ path, remedy string }

func (e missingError) Error() string { return e.path + " does not exist\n  " + e.remedy }
func (missingError) Unwrap() error   { return ErrNotYet }
