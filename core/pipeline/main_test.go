package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// outcome is all that one run yielded.
type outcome struct {
	report.Summary
	err      error
	finished []report.Finished
	notices  []string
}

func run(ctx context.Context, rt *runtime.Runtime, o pipeline.Options, modules ...pipeline.Module) outcome {
	return runPipeline(ctx, rt, o, pipeline.Pipeline{Name: "test", Modules: modules})
}

func runPipeline(ctx context.Context, rt *runtime.Runtime, o pipeline.Options, p pipeline.Pipeline) (out outcome) {
	o.Report = report.NewStream(rt.Secrets(), func(e report.Event) {
		switch e := e.(type) {
		case report.Finished:
			out.finished = append(out.finished, e)
		case report.Notice:
			out.notices = append(out.notices, e.String())
		}
	})
	out.Summary, out.err = p.Run(ctx, rt, o)
	return out
}

// statuses lists "task@host=status", sorted.
func (o outcome) statuses() string {
	var all []string
	for _, e := range o.finished {
		all = append(all, fmt.Sprintf("%s@%s=%s", e.Task, e.Host, e.Status))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func (o outcome) diffs() string {
	var b strings.Builder
	for _, e := range o.finished {
		b.WriteString(e.Diff)
	}
	return b.String()
}

func module(name string, tasks ...task.Task) pipeline.Module {
	return pipeline.Module{Name: name, Tasks: tasks}
}

func script(name, text string) task.RemoteTask {
	return task.RemoteTask{Name: name, Action: action.Command{Script: text}}
}
