// Package report carries what a run does, as one stream of events, to sinks
// that show it as a live view, log lines or JSON.
package report

import "time"

// Event is one of [Started], [Progress], [Notice], [Finished] and [Summary].
type Event interface {
	redacted(mask func(string) string) Event
}

// Step says where an event happened. Host is empty for a local task and for
// events about a task as a whole.
type Step struct {
	Module, Task, Host string
}

// Path is the name that --only and --skip take: module/task.
func (s Step) Path() string { return s.Module + "/" + s.Task }

// String is the prefix of a message: "host: module/task".
func (s Step) String() string {
	if s.Host == "" {
		return s.Path()
	}
	return s.Host + ": " + s.Path()
}

// Status is how a task ended on a host.
type Status string

// In a dry run, Changed means "would change".
const (
	OK      Status = "ok"
	Changed Status = "changed"
	Skipped Status = "skipped"
	Failed  Status = "failed"
)

// Started says that a task begins on some hosts. A batched module sends it
// once for each batch.
type Started struct {
	Step
	Desc  string
	Hosts int
}

// Progress is news from a running task: bytes sent, or what it waits for.
type Progress struct {
	Step
	// Sent and Total are added to the task's earlier figures.
	Sent, Total int64
	Waiting     string
	// Done says that a step is over without a Finished: a login, or a task
	// that never began on this host.
	Done bool
}

// Level says who a Notice is for.
type Level int

// Debug notices reach only the log file and --debug.
const (
	Debug Level = iota
	Info
	Warning
)

// Notice is a message for the operator.
type Notice struct {
	Step
	Level Level
	Text  string
}

// Finished is the outcome of a task on one host.
type Finished struct {
	Step
	Status   Status
	Attempts int
	Duration time.Duration
	ExitCode int
	Stdout   string
	Stderr   string
	// Truncated says that the middle of Stdout or Stderr is left out.
	Truncated bool
	Diff      string
	// Error is set when the task failed, also if the task ignores errors.
	Error string
}

// Summary is the last event of a run.
type Summary struct {
	OK, Changed, Skipped, Failed int
	Duration                     time.Duration
	DryRun                       bool
	// Slowest holds the longest tasks, longest first.
	Slowest []Timing
}

// Timing is how long a task took on its slowest host.
type Timing struct {
	Step
	Duration time.Duration
}

func (e Started) redacted(func(string) string) Event { return e }
func (e Summary) redacted(func(string) string) Event { return e }

func (e Progress) redacted(mask func(string) string) Event {
	e.Waiting = mask(e.Waiting)
	return e
}

func (e Notice) redacted(mask func(string) string) Event {
	e.Text = mask(e.Text)
	return e
}

func (e Finished) redacted(mask func(string) string) Event {
	e.Stdout, e.Stderr, e.Diff, e.Error = mask(e.Stdout), mask(e.Stderr), mask(e.Diff), mask(e.Error)
	return e
}
