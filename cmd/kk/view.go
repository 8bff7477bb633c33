package main

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/kubekeel/kubekeel/cmd/kk/internal/live"
	"github.com/kubekeel/kubekeel/core/report"
)

// view shows a run to whoever started it.
type view interface {
	Show(report.Event)
	// Pause leaves the terminal to f, for a prompt.
	Pause(f func())
	// Close may be called more than once.
	Close()
}

// plainView is a view that only ever appends.
type plainView report.Sink

func (v plainView) Show(e report.Event) { v(e) }
func (plainView) Pause(f func())        { f() }
func (plainView) Close()                {}

// newView chooses by the flags and by what stdout is.
func (a *app) newView() view {
	if a.json {
		return a.filtered(a.jsonView())
	}
	return a.viewOn(a.stdout)
}

func (a *app) viewOn(w io.Writer) view {
	fd, ok := terminal(w)
	if !ok || a.debug || a.quiet || os.Getenv("TERM") == "dumb" {
		return a.filtered(plainView(report.Lines(w, report.LineOptions{Debug: a.debug, Diffs: a.dryRun && !a.quiet, DryRun: a.dryRun})))
	}
	return live.Start(w, live.Options{
		Color: os.Getenv("NO_COLOR") == "", DryRun: a.dryRun,
		Size: func() (width, height int, err error) { return term.GetSize(fd) },
	})
}

// filtered applies --quiet to a view that only appends.
func (a *app) filtered(v view) view {
	if !a.quiet {
		return v
	}
	return plainView(func(e report.Event) {
		switch e := e.(type) {
		case report.Finished:
			if e.Status == report.Changed || e.Error != "" {
				v.Show(e)
			}
		case report.Notice:
			if e.Level == report.Warning {
				v.Show(e)
			}
		case report.Summary:
			e.Slowest = nil
			v.Show(e)
		}
	})
}

func terminal(w io.Writer) (fd int, ok bool) {
	f, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}
