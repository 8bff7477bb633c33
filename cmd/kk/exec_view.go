package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// execView prints each distinct outcome once, under the hosts that had it.
// Progress and warnings go to stderr, so that stdout holds nothing else.
type execView struct {
	view
	app    *app
	rank   map[string]int
	groups map[execOutcome][]string
	unrun  []string
}

type execOutcome struct{ note, stdout, stderr string }

func (a *app) newExecView(c *config.Cluster) view {
	if a.json {
		// The output is what was asked for, also with --quiet.
		return a.jsonView()
	}
	v := &execView{view: a.viewOn(a.stderr), app: a, rank: map[string]int{}, groups: map[execOutcome][]string{}}
	for i, h := range c.Hosts {
		v.rank[h.Name] = i
	}
	return v
}

func (v *execView) Show(e report.Event) {
	switch e := e.(type) {
	case report.Finished:
		if e.Module == execModule && e.Host != "" {
			o := v.outcome(e)
			v.groups[o] = append(v.groups[o], e.Host)
			v.view.Show(report.Progress{Step: e.Step, Done: true})
			return
		}
	case report.Progress:
		if e.Module == execModule && e.Done {
			v.unrun = append(v.unrun, e.Host)
		}
	case report.Summary:
		v.Close()
		v.print()
		return
	}
	v.view.Show(e)
}

func (v *execView) outcome(e report.Finished) execOutcome {
	o := execOutcome{stdout: e.Stdout, stderr: e.Stderr}
	o.note, _, _ = strings.Cut(e.Error, "\n")
	if v.app.dryRun && e.Status == report.Changed {
		o.note, o.stdout = "would run", e.Diff
	}
	if e.Truncated {
		o.note = strings.TrimPrefix(o.note+"; the middle of the output is left out", "; ")
	}
	return o
}

func (v *execView) print() {
	byRank := func(a, b string) int { return cmp.Compare(v.rank[a], v.rank[b]) }
	var outcomes []execOutcome
	for o, hosts := range v.groups {
		slices.SortFunc(hosts, byRank)
		outcomes = append(outcomes, o)
	}
	slices.SortFunc(outcomes, func(a, b execOutcome) int { return byRank(v.groups[a][0], v.groups[b][0]) })
	for _, o := range outcomes {
		fmt.Fprintln(v.app.stdout, strings.TrimSuffix("==> "+strings.Join(v.groups[o], ", ")+": "+report.Printable(o.note), ": "))
		printBlock(v.app.stdout, o.stdout)
		printBlock(v.app.stdout, o.stderr)
	}
	if slices.SortFunc(v.unrun, byRank); len(v.unrun) > 0 && !v.app.ignoreErr {
		fmt.Fprintf(v.app.stderr, "Not run on %s. With --ignore-err, a failure stops no other host.\n", strings.Join(v.unrun, ", "))
	}
}

func printBlock(w io.Writer, text string) {
	if _, ok := terminal(w); ok {
		text = report.Printable(text)
	}
	if text != "" {
		fmt.Fprintln(w, strings.TrimSuffix(text, "\n"))
	}
}
