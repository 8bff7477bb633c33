package report

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/sirupsen/logrus"
)

// LineOptions say how much [Lines] shows.
type LineOptions struct {
	// Debug adds skipped tasks, diffs, all output and debug notices.
	Debug bool
	// Diffs shows what each changed task changes.
	Diffs bool
	// DryRun says "would change" for "changed".
	DryRun bool
}

// Lines returns a Sink that writes plain logrus lines.
func Lines(w io.Writer, o LineOptions) Sink {
	log := logrus.New()
	log.SetOutput(w)
	log.SetFormatter(lineFormat{})
	if o.Debug {
		log.SetLevel(logrus.DebugLevel)
	}
	l := lines{log: log, diffs: o.Diffs || o.Debug, dryRun: o.DryRun, waiting: map[Step]string{}}
	return l.show
}

type lines struct {
	log     *logrus.Logger
	diffs   bool
	dryRun  bool
	waiting map[Step]string
}

var logLevels = [...]logrus.Level{Debug: logrus.DebugLevel, Info: logrus.InfoLevel, Warning: logrus.WarnLevel}

func (l lines) show(e Event) {
	switch e := e.(type) {
	case Started:
		l.log.Debugf("%s: starting on %d: %s", e.Step, e.Hosts, e.Desc)
	case Progress:
		if e.Waiting != "" && l.waiting[e.Step] != e.Waiting {
			l.waiting[e.Step] = e.Waiting
			l.log.Infof("%s: waiting for %s", e.Step, e.Waiting)
		}
	case Notice:
		l.log.Log(logLevels[e.Level], e.String())
	case Finished:
		delete(l.waiting, e.Step)
		l.finished(e)
	case Summary:
		var slow []string
		for _, t := range e.Slowest {
			if t.Duration >= time.Second {
				slow = append(slow, t.Path()+" "+short(t.Duration))
			}
		}
		if len(slow) > 0 {
			l.log.Info("slowest: " + strings.Join(slow, ", "))
		}
		l.log.Info(e.String())
	}
}

func (l lines) finished(e Finished) {
	if l.dryRun && e.Status == Changed {
		e.Status = "would change"
	}
	switch {
	case e.Status == Failed:
		l.log.Errorf("%s: %s", e.Step, e.Error)
	case e.Status == Skipped:
		l.log.Debugf("%s: skipped", e.Step)
	case e.Error != "":
		l.log.Warnf("%s: ignored: %s", e.Step, e.Error)
	case l.diffs && e.Diff != "":
		l.log.Infof("%s: %s (%s)\n%s", e.Step, e.Status, short(e.Duration), e.Diff)
	default:
		l.log.Infof("%s: %s (%s)", e.Step, e.Status, short(e.Duration))
	}
	if e.Stdout != "" {
		l.log.Debugf("%s: stdout:\n%s", e.Step, e.Stdout)
	}
	if e.Stderr != "" {
		l.log.Debugf("%s: stderr:\n%s", e.Step, e.Stderr)
	}
}

func (n Notice) String() string {
	if n.Module == "" {
		return n.Text
	}
	return n.Step.String() + ": " + n.Text
}

func (s Summary) String() string {
	text := fmt.Sprintf("%d ok, %d changed, %d skipped, %d failed in %s", s.OK, s.Changed, s.Skipped, s.Failed, short(s.Duration))
	if s.DryRun {
		text += " (dry run: nothing was changed)"
	}
	return text
}

func short(d time.Duration) string { return fmt.Sprintf("%.1fs", d.Seconds()) }

type lineFormat struct{}

func (lineFormat) Format(e *logrus.Entry) ([]byte, error) {
	level := strings.ToUpper(e.Level.String())
	if e.Level == logrus.WarnLevel {
		level = "WARN"
	}
	return fmt.Appendf(nil, "%s %-5s %s\n", e.Time.Format(time.TimeOnly), level, Printable(strings.TrimRight(e.Message, "\n"))), nil
}

// Printable replaces control characters and invalid bytes, so that a host's
// output cannot drive the operator's terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
