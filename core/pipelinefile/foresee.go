package pipelinefile

import (
	"context"

	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// foresee says what the task will ask of the host, if no task before it can change that.
func (j *job) foresee(ctx context.Context) (o step.Outlook, known bool) {
	if j.dest == nil && j.script == "" {
		return o, false
	}
	s := j.scope(ctx, nil)
	for _, item := range j.loop(s) {
		s.item = item
		switch {
		case j.dest != nil:
			// A wrong guess costs no more than the look.
			o.Paths = append(o.Paths, j.dest(s))
		case j.when.holds(s):
			o.Command = &remote.Command{Script: j.script, Env: j.env(s)}
		}
	}
	return o, s.err == nil
}
