package hostos

import (
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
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
