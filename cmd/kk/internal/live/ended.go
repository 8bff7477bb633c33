package live

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
)

// pathWidth lines up the figures after all but the longest names.
const pathWidth = 32

func (v *View) println(s style, text string) {
	v.ended.WriteString(v.palette.paint(s, report.Printable(strings.TrimRight(text, "\n"))) + "\n")
}

// outcome prints one line for a task, and in a dry run what it would change.
func (v *View) outcome(p *progress) {
	changed := "changed"
	if v.options.DryRun {
		changed = "would change"
	}
	var counts []string
	var mark string
	// The first that applies gives the line its mark.
	for _, s := range []struct {
		status     report.Status
		word, mark string
		style      style
	}{
		{report.Failed, "failed", "✗", red}, {report.Changed, changed, "●", yellow},
		{report.OK, "ok", "✓", green}, {report.Skipped, "skipped", "-", faint},
	} {
		if n := p.statuses[s.status]; n > 0 {
			counts = append(counts, v.palette.paint(s.style, fmt.Sprint(n, " ", s.word)))
			mark = cmp.Or(mark, v.palette.paint(s.style, s.mark))
		}
	}
	if mark == "" {
		return
	}
	took := seconds(time.Since(p.start))
	if p.sent >= worthShowing {
		took += ", " + size(float64(p.sent))
	}
	took = strings.TrimSpace(took + "  " + hostList(p.finished))
	fmt.Fprintf(&v.ended, "%s %-*s %s  %s\n", mark, pathWidth, p.path(), strings.Join(counts, ", "), v.palette.paint(faint, took))
	if v.options.DryRun {
		v.diffs(p.diffs)
	}
}

func (v *View) diffs(hosts map[string][]string) {
	byHosts := func(a, b string) int { return cmp.Compare(slices.Min(hosts[a]), slices.Min(hosts[b])) }
	for _, diff := range slices.SortedFunc(maps.Keys(hosts), byHosts) {
		if names := hosts[diff]; names[0] != "" {
			v.println(bold, "  "+strings.Join(slices.Sorted(slices.Values(names)), ", ")+":")
		}
		for line := range strings.Lines(diff) {
			v.println(diffStyle(line), "    "+line)
		}
	}
}

func diffStyle(line string) style {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "@@"):
		return faint
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	}
	return plain
}

// failure prints an error at once, while other hosts may take much longer.
func (v *View) failure(e report.Finished) {
	head, rest, _ := strings.Cut(e.Error, "\n")
	switch {
	case e.Status == report.Failed:
		v.println(red, fmt.Sprintf("✗ %s: %s", e.Step, head))
		if rest != "" {
			v.println(plain, rest)
		}
	case e.Error != "":
		v.println(yellow, fmt.Sprintf("! %s: ignored: %s", e.Step, head))
	}
}

func (v *View) notice(e report.Notice) {
	switch e.Level {
	case report.Warning:
		v.println(yellow, "! "+e.String())
	case report.Info:
		v.println(plain, "  "+e.String())
	}
}

func (v *View) summary(s report.Summary) {
	v.ended.WriteString("\n")
	v.println(bold, s.String())
	for i, t := range s.Slowest {
		if t.Duration < frameTime {
			break
		}
		if i == 0 {
			v.println(faint, "Slowest:")
		}
		v.println(faint, fmt.Sprintf("%8s  %s", seconds(t.Duration), t.Step))
	}
}
