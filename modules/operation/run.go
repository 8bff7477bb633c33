package operation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
)

// Run runs an operation and the stages that follow it, and reports one
// summary. A dry run cannot look past a stage that has something to change.
func Run(ctx context.Context, rt *runtime.Runtime, op *Operation, o pipeline.Options) (report.Summary, error) {
	outer, total, start := o.Report, report.Summary{DryRun: o.DryRun}, time.Now()
	o.Report = report.NewStream(rt.Secrets(), func(e report.Event) {
		if _, isSummary := e.(report.Summary); !isSummary {
			outer.Emit(e)
		}
	})
	var err error
	for {
		var summary report.Summary
		var next Stage
		summary, next, err = op.run(ctx, rt, o)
		total = add(total, summary)
		if (o.DryRun && summary.Changed > 0) || next == nil || !wentOn(err, o) {
			break
		}
		if op, err = next(); err != nil {
			break
		}
	}
	total.Duration = time.Since(start)
	outer.Emit(total)
	return total, err
}

// wentOn reports whether a stage ran to its end: with no error, or with none but
// those of hosts that did not let kk in and that the options let it do without.
func wentOn(err error, o pipeline.Options) bool {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || !o.IgnoreErrors {
		return err == nil
	}
	return !slices.ContainsFunc(joined.Unwrap(), func(err error) bool {
		failure, ok := errors.AsType[*task.Error](err)
		return !ok || failure.Module != "connect"
	})
}

func add(total, more report.Summary) report.Summary {
	total.OK += more.OK
	total.Changed += more.Changed
	total.Skipped += more.Skipped
	total.Failed += more.Failed
	shown := max(len(total.Slowest), len(more.Slowest))
	total.Slowest = slices.Concat(total.Slowest, more.Slowest)
	slices.SortStableFunc(total.Slowest, func(a, b report.Timing) int { return cmp.Compare(b.Duration, a.Duration) })
	total.Slowest = total.Slowest[:shown]
	return total
}
