package report

import (
	"encoding/json"
	"io"
	"time"
)

type jsonTask struct {
	Event     string  `json:"event"`
	Module    string  `json:"module"`
	Task      string  `json:"task"`
	Host      string  `json:"host"`
	Status    Status  `json:"status"`
	Attempts  int     `json:"attempts"`
	Seconds   float64 `json:"seconds"`
	ExitCode  int     `json:"exitCode,omitempty"`
	Stdout    string  `json:"stdout,omitempty"`
	Stderr    string  `json:"stderr,omitempty"`
	Truncated bool    `json:"truncated,omitempty"`
	Diff      string  `json:"diff,omitempty"`
	Error     string  `json:"error,omitempty"`
}

type jsonNotice struct {
	Event   string `json:"event"`
	Module  string `json:"module,omitempty"`
	Task    string `json:"task,omitempty"`
	Host    string `json:"host,omitempty"`
	Message string `json:"message"`
}

type jsonSummary struct {
	Event   string  `json:"event"`
	OK      int     `json:"ok"`
	Changed int     `json:"changed"`
	Skipped int     `json:"skipped"`
	Failed  int     `json:"failed"`
	Seconds float64 `json:"seconds"`
}

// JSON returns a Sink that writes one object a line: the events "task",
// "notice", "warning" and "summary".
func JSON(w io.Writer) Sink {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	// A reader that has gone away is no reason to stop half way through a change.
	return func(e Event) {
		switch e := e.(type) {
		case Finished:
			_ = enc.Encode(jsonTask{
				Event: "task", Module: e.Module, Task: e.Task, Host: e.Host,
				Status: e.Status, Attempts: e.Attempts, Seconds: seconds(e.Duration),
				ExitCode: e.ExitCode, Stdout: e.Stdout, Stderr: e.Stderr, Truncated: e.Truncated,
				Diff: e.Diff, Error: e.Error,
			})
		case Notice:
			switch e.Level {
			case Info:
				_ = enc.Encode(jsonNotice{"notice", e.Module, e.Task, e.Host, e.Text})
			case Warning:
				_ = enc.Encode(jsonNotice{"warning", e.Module, e.Task, e.Host, e.Text})
			}
		case Summary:
			_ = enc.Encode(jsonSummary{"summary", e.OK, e.Changed, e.Skipped, e.Failed, seconds(e.Duration)})
		}
	}
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
