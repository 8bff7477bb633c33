package main

import (
	"encoding/json"
	"slices"

	"github.com/kubekeel/kubekeel/core/report"
)

// printJSON prints a command's one document.
func (a *app) printJSON(value any) error {
	a.concluded = true
	return json.NewEncoder(a.stdout).Encode(value)
}

// jsonView prints a run's events.
func (a *app) jsonView() view {
	encode := report.JSON(a.stdout)
	return plainView(func(e report.Event) {
		if _, isSummary := e.(report.Summary); isSummary {
			a.concluded = true
		}
		encode(e)
	})
}

// printError is for a command that has no summary or document to tell of its failure.
func (a *app) printError(code int, err error) {
	text := err.Error()
	if a.secrets != nil {
		text = a.secrets.Redact(text)
	}
	// stderr has the same error, and the exit code tells of it.
	_ = a.printJSON(struct {
		Event string `json:"event"`
		Exit  int    `json:"exit"`
		Error string `json:"error"`
	}{"error", code, text})
}

// asksForJSON is for a command line that could not be read as far as --json.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json")
}
