package hostos

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// block names a run of kk's lines in a file that is someone else's.
type block string

func (b block) begin() string { return "# kubekeel " + string(b) + " BEGIN" }
func (b block) end() string   { return "# kubekeel " + string(b) + " END" }

// replace puts lines between the markers, or removes them if there are none. A
// new block goes first, so that it wins over a stale line for the same name.
func (b block) replace(path, text, lines string) (string, error) {
	if lines != "" {
		lines = b.begin() + "\n" + lines + b.end() + "\n"
	}
	var out strings.Builder
	inside, found := false, false
	for line := range strings.Lines(text) {
		switch marker := strings.TrimSpace(line); {
		case marker == b.begin() && !found:
			out.WriteString(lines)
			inside, found = true, true
		case marker == b.begin():
			inside = true
		case marker == b.end():
			inside = false
		case !inside:
			out.WriteString(line)
		}
	}
	switch {
	case inside:
		return "", action.Permanent(fmt.Errorf("%s has %q and no %q\n  Add that line where kk's entries end, then run the same command again.", path, b.begin(), b.end()))
	case !found:
		return lines + text, nil
	}
	return out.String(), nil
}

// disabled starts a line that kk has commented out.
const disabled = "#kubekeel "

func enableLine(line string) string { return strings.TrimPrefix(line, disabled) }

func mapLines(text string, change func(line string) string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(change(line))
	}
	return b.String()
}

// editEach edits those files that the patterns match and that change would change.
func editEach(patterns []string, change func(path, text string) (string, error)) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		out, err := h.Run(ctx, remote.Command{Script: filesScript, Args: patterns})
		if err != nil {
			return action.Plan{}, err
		}
		var edits []action.Action
		var diff strings.Builder
		for rest := strings.Split(string(out.Stdout), "\x00"); len(rest) > 2; rest = rest[2:] {
			path, text := rest[0], rest[1]
			wanted, err := change(path, text)
			if err != nil {
				return action.Plan{}, err
			}
			if wanted != text {
				diff.WriteString(action.Diff(path, text, wanted))
				edits = append(edits, action.Edit{Path: path, Change: func(text string) (string, error) { return change(path, text) }})
			}
		}
		if edits == nil {
			return action.Plan{}, nil
		}
		return action.Change(diff.String(), func(ctx context.Context) error {
			for _, edit := range edits {
				if err := action.Do(ctx, h, edit); err != nil {
					return err
				}
			}
			return nil
		}), nil
	})
}

var filesScript = sh.Read(scripts, "files")
