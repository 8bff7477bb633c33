package preflight

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kubekeel/kubekeel/modules/survey"
)

// severity says whether a finding stops the run.
type severity string

const (
	failure severity = "error"
	warning severity = "warning"
)

// finding is one thing that is wrong.
type finding struct {
	Check    string   `json:"check"`
	Severity severity `json:"severity"`
	Problem  string   `json:"problem"`
	Remedy   string   `json:"remedy"`

	// host is empty for a finding about the cluster as a whole.
	host string
	// mender names the step of this run that may mend the problem.
	mender string
}

// findings collects what one check finds on one host.
type findings []finding

func (f *findings) fail(remedy, format string, args ...any) {
	*f = append(*f, finding{Severity: failure, Problem: fmt.Sprintf(format, args...), Remedy: remedy})
}

func (f *findings) warn(remedy, format string, args ...any) {
	*f = append(*f, finding{Severity: warning, Problem: fmt.Sprintf(format, args...), Remedy: remedy})
}

// row is a host's part of the table, and a line of the JSON output.
type row struct {
	Event    string          `json:"event"`
	Host     string          `json:"host"`
	Standing survey.Standing `json:"standing,omitempty"`
	System   string          `json:"system,omitempty"`
	Findings []finding       `json:"findings"`
}

type table []row

func (t table) count(s severity) (n int) {
	for _, r := range t {
		for _, f := range r.Findings {
			if f.Severity == s {
				n++
			}
		}
	}
	return n
}

func (t table) writeJSON(w io.Writer) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	for _, r := range t {
		if err := enc.Encode(r); err != nil {
			return err
		}
	}
	return nil
}

// String indents every line, as the rest of a message is.
func (t table) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  HOST\tCHECK\tRESULT\tFINDING")
	for _, r := range t {
		if r.Host != "" {
			fmt.Fprintf(w, "  %s\tstanding\t%s\t%s\n", r.Host, r.Standing, r.System)
		}
		for _, f := range r.Findings {
			fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n  \t\t\t  %s\n", either(r.Host == "", "(all)", r.Host), f.Check, f.Severity, oneLine(f.Problem), oneLine(f.Remedy))
		}
	}
	_ = w.Flush() // a Builder does not fail
	return strings.TrimRight(b.String(), " \n")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

const namesShown = 3

// some lists the first few names.
func some(names []string) string {
	if more := len(names) - namesShown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), more)
	}
	return strings.Join(names, ", ")
}

func plural(n int, noun string) string {
	return fmt.Sprintf("%d %s%s", n, noun, either(n == 1, "", "s"))
}

func missing(wanted []string, have ...[]string) []string {
	all := slices.Concat(have...)
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(all, name) })
}

func size(bytes int64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
