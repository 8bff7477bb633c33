package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/runtime"
)

// Preview is what a run would do, for the question that precedes it.
type Preview struct {
	hosts, modules []string
	effects        effect.List
	// unfinished says that an earlier run's change hides the rest until it is finished.
	unfinished bool
	// more says that further stages follow, which cannot be looked at yet.
	more bool
}

// Look makes a dry run. Of its events, o.Report gets what the checks have to say, and failures.
func Look(ctx context.Context, rt *runtime.Runtime, op *Operation, o pipeline.Options) (*Preview, error) {
	p, outer := &Preview{}, o.Report
	looking, stop := context.WithCancel(p.effects.Gather(ctx))
	defer stop()
	isChange := op.Graph().isChange
	o.DryRun = true
	o.Report = report.NewStream(rt.Secrets(), func(e report.Event) {
		switch e := e.(type) {
		case report.Notice:
			if e.Level != report.Info || !isChange(e.Module) {
				outer.Emit(e)
			}
		case report.Finished:
			switch {
			case p.unfinished:
			case e.Status == report.Failed:
				outer.Emit(e)
			case e.Status == report.Changed:
				p.hosts, p.modules = appendNew(p.hosts, e.Host), appendNew(p.modules, e.Module)
				// The only change among the checks is the survey's, without which the API may not answer.
				if p.unfinished = !isChange(e.Module); p.unfinished {
					stop()
				}
			}
		}
	})
	_, next, err := op.run(looking, rt, o)
	switch {
	case p.unfinished:
		return p, ctx.Err()
	case !wentOn(err, o):
		return nil, err
	}
	p.more = next != nil
	return p, nil
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Changes reports whether there is anything to ask about.
func (p *Preview) Changes() bool { return len(p.modules) > 0 || p.more }

// String says it in a few lines.
func (p *Preview) String() string {
	if p.unfinished {
		return fmt.Sprintf("kk first has to finish an interrupted restart on %s, and cannot see past that.\n", some(p.hosts))
	}
	var b strings.Builder
	if len(p.modules) > 0 {
		fmt.Fprintf(&b, "kk will change %s: %s.\n", cmp.Or(some(slices.Sorted(slices.Values(p.hosts))), "the cluster"), some(p.modules))
	}
	felt := false
	for e, hosts := range p.effects.All {
		fmt.Fprintf(&b, "  It %s %s.\n", e, some(slices.Sorted(slices.Values(hosts))))
		felt = true
	}
	switch {
	case p.more:
		b.WriteString("  More stages follow, which it can plan only after this one.\n")
	case !felt:
		b.WriteString("  It restarts no service of a host, and drains and wipes none.\n")
	}
	return b.String()
}

const namesShown = 8

func some(names []string) string {
	if more := len(names) - namesShown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), more)
	}
	return strings.Join(names, ", ")
}
