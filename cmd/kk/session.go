package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// session is what a command needs to run a pipeline: the hosts, the report and
// the log file.
type session struct {
	*app
	runtime *runtime.Runtime
	stream  *report.Stream
	log     *os.File
	view    view
	// said holds the notices that came before the question, which the run does not repeat.
	said map[report.Notice]bool
}

// open prepares a session whose events go to v and to the log. It connects to nothing.
func (a *app) open(c *config.Cluster, local bool, v view) (*session, error) {
	if a.exitCode && !a.dryRun {
		return nil, errors.New("--exit-code needs --dry-run")
	}
	if a.parallel < 1 {
		return nil, errors.New("--parallel must be at least 1")
	}
	log, err := a.createLog()
	if err != nil {
		return nil, err
	}
	s := &session{app: a, log: log, view: v}
	s.runtime = runtime.New(c, runtime.Options{
		WorkDir:       a.workDir,
		Local:         local,
		AskPassphrase: a.passphrasePrompt(v),
		Warn:          s.warn,
	})
	a.secrets = s.runtime.Secrets()
	s.stream = report.NewStream(s.runtime.Secrets(), s.show, report.Lines(log, report.LineOptions{Debug: true, DryRun: a.dryRun}))
	for _, w := range c.Warnings {
		s.warn(w.String())
	}
	return s, nil
}

func (s *session) show(e report.Event) {
	if notice, ok := e.(report.Notice); !ok || !s.said[notice] {
		s.view.Show(e)
	}
}

func (s *session) warn(message string) {
	s.stream.Emit(report.Notice{Level: report.Warning, Text: message})
}

func (s *session) close() {
	// What was to be done is done; a connection that ends badly changes nothing.
	_ = s.runtime.Close()
	s.view.Close()
	_ = s.log.Close()
}

func (s *session) options() pipeline.Options {
	return pipeline.Options{
		DryRun: s.dryRun, IgnoreErrors: s.ignoreErr, Parallel: s.parallel,
		Only: s.only, Skip: s.skip, Report: s.stream,
	}
}

func (s *session) run(ctx context.Context, p pipeline.Pipeline) error {
	if err := p.Check(s.options()); err != nil {
		return err
	}
	summary, err := p.Run(ctx, s.runtime, s.options())
	return s.end(ctx, summary, err)
}

// end turns the outcome of a run into the command's error.
func (s *session) end(ctx context.Context, summary report.Summary, err error) error {
	switch {
	case err != nil:
		s.view.Close()
		s.explain(ctx, err)
		return runError{error: err, changed: summary.Changed > 0 && !summary.DryRun}
	case s.exitCode && summary.Changed > 0:
		return errWouldChange
	}
	return nil
}

// explain ends a failed run on stderr, where a script looks for the cause.
func (s *session) explain(ctx context.Context, err error) {
	text := s.runtime.Secrets().Redact(err.Error())
	switch {
	case ctx.Err() != nil:
		text = "Interrupted. Run the same command again to go on."
	case !s.json:
		// The report has shown each error whole; the first line of each is a reminder.
		var heads []string
		for line := range strings.Lines(text) {
			if !strings.HasPrefix(line, " ") {
				heads = append(heads, strings.TrimSpace(line))
			}
		}
		text = strings.Join(heads, "\n")
	}
	fmt.Fprintf(s.stderr, "%s\nThe full log is %s\n", report.Printable(text), s.log.Name())
}
