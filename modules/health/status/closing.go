package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
)

// closingTime is for what a run has restarted, and for the back-off of what that has made exit.
const closingTime = 2 * time.Minute

// Closing ends a run with the checks of kk status, so that it does not exit 0 on a cluster that is not healthy.
// What is wrong on hosts that are not the run's, and with users' own Services, is only told.
func Closing(want plan.Cluster, parts Parts, ours func(*runtime.Host) bool) pipeline.Module {
	c := &Check{}
	c.begin(want, parts)
	return pipeline.Module{Name: "health", Tasks: []task.Task{
		task.LocalTask{Name: "check", Desc: "Check the cluster's health", Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
			return action.Wait{For: "the cluster to be healthy", Timeout: closingTime, Until: func(ctx context.Context, _ *runtime.Host) error {
				if err := c.askAll(ctx, rt); err != nil {
					return err
				}
				binding, others := c.sort(rt, ours)
				if binding != nil {
					return failure(binding)
				}
				for _, f := range others {
					report.Warnf(ctx, "the cluster is not healthy: %s", f)
				}
				return nil
			}}.Plan(ctx, nil)
		}},
	}}
}

// sort tells the problems that the run answers for from the others.
func (c *Check) sort(rt *runtime.Runtime, ours func(*runtime.Host) bool) (binding, others vitals.Findings) {
	isOurs := func(name string) bool {
		h := rt.Host(name)
		return h != nil && c.want.Answers(h) && (ours == nil || ours(h))
	}
	problems := c.judge(rt).found.Problems()
	// A node that is down keeps its pods from being ready, and may be the one that a lookup is sent to.
	isWhole := !slices.ContainsFunc(problems, func(f vitals.Finding) bool { return f.Host != "" && !isOurs(f.Host) })
	for _, f := range problems {
		needsAll := f.Layer == vitals.Workloads || f.Layer == vitals.Paths
		switch {
		case f.Subject == needsPods && !c.hasPodNetwork():
		case f.Host != "" && !isOurs(f.Host), f.Layer == vitals.Services, needsAll && !isWhole, f.Layer == vitals.Objects && ours != nil:
			others = append(others, f)
		default:
			binding = append(binding, f)
		}
	}
	return binding, others
}

func failure(problems vitals.Findings) error {
	const shown = 5
	var lines []string
	for _, f := range problems[:min(shown, len(problems))] {
		lines = append(lines, f.String())
	}
	err := errors.New(strings.Join(lines, "\n  "))
	if problems[0].Lasting {
		return action.Permanent(fmt.Errorf("the cluster is not healthy: %w", err))
	}
	return err
}

// Silence adds to the error of an API that does not answer what the hosts say of the cause. It is permanent if that is one that lasts.
func Silence(ctx context.Context, want plan.Cluster, rt *runtime.Runtime, silent error) error {
	var found vitals.Findings
	for _, h := range rt.Hosts() {
		if want.WasMember(h) && want.HoldsState(h.Host) {
			reading, _ := vitals.Read(ctx, want.Spec, h) // a host that cannot tell adds nothing
			found = append(found, reading.Findings...)
		}
	}
	causes := slices.DeleteFunc(found.Problems(), func(f vitals.Finding) bool { return f.Layer > vitals.APIServer })
	if len(causes) == 0 {
		return fmt.Errorf("%w\n  kk status says more.", silent)
	}
	err := fmt.Errorf("%s\n  So %w", causes[0], silent)
	if causes[0].Lasting {
		return action.Permanent(err)
	}
	return err
}
