package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
)

// progress is how far a task has got, over all its hosts.
type progress struct {
	module, task, desc string
	start              time.Time
	hosts, done        int
	statuses           map[report.Status]int
	finished           []string
	// waiting says what each host waits for.
	waiting map[string]string
	// diffs holds the hosts that have each diff.
	diffs map[string][]string

	sent, total int64
	firstByte   time.Time
}

func (p *progress) path() string { return report.Printable(p.module + "/" + p.task) }

func (p *progress) advance(e report.Progress) {
	if p.total == 0 {
		p.firstByte = time.Now()
	}
	p.sent, p.total = p.sent+e.Sent, p.total+e.Total
	if e.Waiting != "" {
		if p.waiting == nil {
			p.waiting = map[string]string{}
		}
		p.waiting[e.Host] = e.Waiting
	}
	if e.Done {
		p.done++
		delete(p.waiting, e.Host)
	}
}

func (p *progress) finish(e report.Finished) {
	p.advance(report.Progress{Step: e.Step, Done: true})
	if p.statuses == nil {
		p.statuses, p.diffs = map[report.Status]int{}, map[string][]string{}
	}
	p.statuses[e.Status]++
	p.finished = append(p.finished, e.Host)
	if e.Status == report.Changed && e.Diff != "" {
		p.diffs[e.Diff] = append(p.diffs[e.Diff], e.Host)
	}
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// rows returns the running tasks, cut to fit the terminal.
func (v *View) rows() []string {
	width, height := v.size()
	var rows []string
	for _, p := range v.running {
		head := fmt.Sprintf("%-*s %d/%d  %s", pathWidth, p.path(), p.done, p.hosts, seconds(time.Since(p.start)))
		for _, more := range []string{p.transfer(), p.desc} {
			if more != "" {
				head += "  " + more
			}
		}
		rows = append(rows, v.palette.paint(cyan, string(spinner[v.frame%len(spinner)]))+" "+clip(head, width-3))
		for _, wait := range p.waits() {
			rows = append(rows, v.palette.paint(faint, clip("    "+wait, width-1)))
		}
	}
	if len(rows) >= height {
		rows = append(rows[:height-2], clip(fmt.Sprintf("  and %d more", len(rows)-height+2), width-1))
	}
	return rows
}

// worthShowing keeps a rate from flickering for a few small files.
const worthShowing = 1 << 20

func (p *progress) transfer() string {
	if p.total < worthShowing {
		return ""
	}
	rate := float64(p.sent) / max(time.Since(p.firstByte), frameTime).Seconds()
	return fmt.Sprintf("%s of %s, %s/s", size(float64(p.sent)), size(float64(p.total)), size(rate))
}

// waits names each thing that is waited for once.
func (p *progress) waits() []string {
	hosts := map[string][]string{}
	for host, what := range p.waiting {
		hosts[what] = append(hosts[what], host)
	}
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(hosts)) {
		lines = append(lines, strings.TrimPrefix(hostList(hosts[what])+": waiting for "+what, ": "))
	}
	return lines
}
