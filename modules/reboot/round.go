// Package reboot takes hosts through a drain and a reboot, a batch at a time.
package reboot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Options are the flags of kk reboot.
type Options struct {
	// Hosts is the selection, as it was typed.
	Hosts string
	// Batch is how many workers are out at once.
	Batch    int
	IfNeeded bool
	// Pipeline, if any, is the path of a file that runs on each drained host.
	Pipeline string
	Drain    nodes.Evict
	// BootTime is how long a host may be away.
	BootTime time.Duration
}

// stage is how far a host has come.
type stage string

const (
	due       stage = "due"
	rebooting stage = "rebooting"
	done      stage = "done"
)

// mark stands on each host from the start of a command to its end, so that another run can go on with it.
type mark struct {
	Stage stage `json:"stage"`
	// Boot is the boot that the host is to leave.
	Boot  string    `json:"boot,omitempty"`
	Hosts string    `json:"hosts"`
	At    time.Time `json:"at"`
}

// lasts is how long a mark counts: last month's reboot does not stand for tonight's.
const lasts = 24 * time.Hour

// Host is what one of the selected hosts has said.
type Host struct {
	config.Host
	mark   mark
	needed bool
}

// Round is one batch, and what is left after it.
type Round struct {
	plan.Cluster
	// begin are the hosts that have yet to be marked as due.
	begin, batch, later []string
	// Ends says that every host is done.
	Ends   bool
	marks  map[string]mark
	notice string
}

// Next chooses a batch: what a run has begun, then each host of etcd or a control plane alone, then the others.
func Next(want plan.Cluster, o Options, hosts []Host, now time.Time) Round {
	r := Round{Cluster: want, marks: map[string]mark{}}
	for _, h := range hosts {
		if h.mark.Stage == rebooting || now.Sub(h.mark.At) < lasts {
			r.marks[h.Name] = h.mark
		}
	}
	// The marks go one by one at the end, so a host without one may be done too.
	wasEnding := len(r.marks) > 0
	for _, m := range r.marks {
		wasEnding = wasEnding && m.Stage == done && m.Hosts == o.Hosts
	}
	var left []Host
	for _, h := range hosts {
		switch m, isMarked := r.marks[h.Name]; {
		case isMarked && m.Stage != done:
			left = append(left, h)
		case isMarked, wasEnding:
		case !o.IfNeeded || h.needed || o.Pipeline != "":
			left, r.begin = append(left, h), append(r.begin, h.Name)
		}
	}
	rank := func(h Host) int {
		return slices.Index([]bool{r.marks[h.Name].Stage == rebooting, want.HoldsState(h.Host), true}, true)
	}
	slices.SortStableFunc(left, func(a, b Host) int { return rank(a) - rank(b) })
	for i, h := range left {
		goesAlong := i < o.Batch && rank(h) == rank(left[0]) && !want.HoldsState(h.Host) && !want.HoldsState(left[0].Host)
		if i == 0 || goesAlong {
			r.batch = append(r.batch, h.Name)
		} else {
			r.later = append(r.later, h.Name)
		}
	}
	switch r.Ends = len(r.later) == 0; {
	case len(left) == 0:
		r.notice = "No host is left to reboot."
	case r.Ends:
		r.notice = "Next, and last: " + strings.Join(r.batch, ", ")
	default:
		r.notice = fmt.Sprintf("Next: %s. Then: %s", strings.Join(r.batch, ", "), strings.Join(r.later, ", "))
	}
	return r
}

// Remarks adds the order of the hosts to the plan's.
func (r Round) Remarks() []report.Notice {
	return append(r.Cluster.Remarks(), report.Notice{Level: report.Info, Text: r.notice})
}
