package main

import "github.com/kubekeel/kubekeel/core/report"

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
		return plainView(report.JSON(a.stdout))
	}
	return plainView(report.Lines(a.stdout, report.LineOptions{Debug: a.debug, Diffs: a.dryRun}))
}
