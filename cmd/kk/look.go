package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const defaultLoginTime, knockTime = 30 * time.Second, 5 * time.Second

// look runs an operation for a command whose stdout is one document, and returns
// the hosts, disconnected. Only warnings and failures are shown on the way.
func (a *app) look(ctx context.Context, file *fileFlags, command pipelines.Command) (*runtime.Runtime, error) {
	file.MayBeAdopted = true
	c, err := file.load()
	if err != nil {
		return nil, err
	}
	return a.lookAt(ctx, c, file.local, command)
}

func (a *app) lookAt(ctx context.Context, c *config.Cluster, local bool, command pipelines.Command) (*runtime.Runtime, error) {
	// A host that is down is a finding here, which should not take long.
	if !slices.ContainsFunc(c.Hosts, func(h config.Host) bool { return h.Timeout > defaultLoginTime }) {
		ctx = deadline.WithKnock(ctx, knockTime)
	}
	lines := report.Lines(a.stderr, report.LineOptions{Debug: a.debug})
	s, err := a.open(c, local, plainView(func(e report.Event) {
		notice, _ := e.(report.Notice)
		finished, _ := e.(report.Finished)
		if a.debug || notice.Level == report.Warning || finished.Error != "" {
			lines(e)
		}
	}))
	if err != nil {
		return nil, err
	}
	defer s.close()
	op, err := command(a.request(c, plan.Options{}))
	if err == nil {
		err = op.Validate(s.options())
	}
	if err != nil {
		return s.runtime, err
	}
	summary, err := operation.Run(ctx, s.runtime, op, s.options())
	return s.runtime, s.end(ctx, summary, err)
}

// daysLeft is a certificate's remaining life, for a table.
func daysLeft(days int, expired bool) string {
	if expired {
		return "EXPIRED"
	}
	return fmt.Sprintf("%dd", days)
}
