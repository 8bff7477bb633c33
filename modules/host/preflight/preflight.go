// Package preflight checks the hosts before anything changes them, and reports
// all that is wrong at once. It stands in for kubeadm's own, which kk skips.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Checks is the preflight of one run.
type Checks struct {
	setting
	now *progress.Hosts
	// findings, if set, receives the table as JSON lines.
	findings io.Writer
	pending  task.Prepare
	// thorough checks members as fully as newcomers, and always shows the table.
	thorough bool

	subjects task.PerHost[*subject]
	blocked  []attempt
	// postponed says that the run goes on with an error that it may mend.
	postponed bool

	refusals refusals
}

// New returns the preflight of a run that will change hosts. It follows the check that settles the balancer.
func New(want plan.Cluster, now *progress.Hosts, stock *supply.Stock, balancer func() config.LoadBalancer, findings io.Writer) *Checks {
	return &Checks{
		setting: setting{want, stock, balancer}, now: now, findings: findings,
		pending: hooks.Pending(&want.Cluster), refusals: refusals{after: map[string][]string{}},
	}
}

// Thorough makes it the preflight of a run that only checks, and returns it.
func (c *Checks) Thorough() *Checks {
	c.thorough = true
	return c
}

// Module follows the survey, and refuses hosts that are not fit.
func (c *Checks) Module() pipeline.Module {
	return pipeline.Module{
		Name: "preflight",
		Tasks: []task.Task{
			task.RemoteTask{Name: "hosts", Desc: "Check the hosts", Hosts: task.Selector(task.AllHosts).Where(c.Answers), Action: action.Look(c.inspect)},
			cluster.Decide("reach", "Check the ports between the hosts", c.reach),
			cluster.Decide("report", "Judge the hosts", c.report),
		},
	}
}

// look does the work of the module's first two tasks, from within another.
func (c *Checks) look(ctx context.Context, rt *runtime.Runtime) error {
	var g errgroup.Group
	g.SetLimit(hostsAtOnce)
	for _, h := range rt.Hosts() {
		if c.Answers(h) {
			g.Go(func() error { return c.inspect(ctx, h) })
		}
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return c.reach(ctx, rt)
}

func (c *Checks) scene(rt *runtime.Runtime) scene {
	s := scene{setting: c.setting, blocked: c.blocked}
	for _, h := range rt.Hosts() {
		if sub := c.subjects.Get(h); sub != nil {
			s.all = append(s.all, sub)
		}
	}
	return s
}

func (c *Checks) table(rt *runtime.Runtime) table {
	s := c.scene(rt)
	var t table
	for _, h := range rt.Hosts() {
		r := row{Event: "preflight", Host: h.Name, Standing: c.Found.Standing(h.Name), Findings: c.refusals.of(h.Name)}
		if sub := c.subjects.Get(h); sub != nil {
			r.System = sub.describe()
			// Another cluster's ports and routes would only bury the one finding that counts.
			if r.Standing != survey.Other {
				r.Findings = append(r.Findings, s.judge(sub, c.thorough)...)
			}
		}
		t = append(t, r)
	}
	if general := c.refusals.of(""); len(general) > 0 {
		t = append(t, row{Event: "preflight", Findings: general})
	}
	return t
}

func (c *Checks) report(ctx context.Context, rt *runtime.Runtime) error {
	t := c.table(rt)
	for _, r := range t {
		for i, f := range r.Findings {
			if f.Severity == failure && f.mender != "" {
				r.Findings[i].Severity, c.postponed = warning, true
				r.Findings[i].Remedy = fmt.Sprintf("kk checks again later, since %s. Otherwise: %s", f.mender, f.Remedy)
			}
		}
	}
	if c.findings != nil && (c.thorough || t.count(failure)+t.count(warning) > 0) {
		if err := t.writeJSON(c.findings); err != nil {
			return err
		}
	}
	switch warnings := t.count(warning); {
	case t.count(failure) > 0:
		return refuse(t, "; no host was changed")
	case warnings > 0:
		report.Warnf(ctx, "%s\n%s", plural(warnings, "warning"), t)
	case c.thorough:
		report.Infof(ctx, "nothing is wrong with the hosts that answered\n%s", t)
	}
	return nil
}

func refuse(t table, note string) error {
	var names []string
	for _, r := range t {
		for _, f := range r.Findings {
			if name := either(r.Host == "", f.Check, r.Host+" "+f.Check); f.Severity == failure && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return refusal.New("Mend that, then run the same command again. --ignore-preflight CHECK makes a check's errors warnings.",
		"%s (%s)%s\n%s", plural(t.count(failure), "error"), some(names), note, t)
}

const (
	// hostsAtOnce is the engine's default.
	hostsAtOnce = 64
	// clockPatience is enough for chrony's first burst of measurements.
	clockPatience = time.Minute
)

// Again returns the task that follows the hooks and the preparation of the OS.
// It does nothing unless the first check left an error to them.
func (c *Checks) Again() task.Task {
	return task.LocalTask{Name: "recheck", Desc: "Check what was to be mended", Plan: func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
		hooked := slices.ContainsFunc(c.scene(rt).all, func(h *subject) bool { return h.hooked && h.newcomer })
		if !c.postponed && !hooked {
			return action.Plan{}, nil
		}
		wait := action.Wait{For: "the clocks to agree", Timeout: clockPatience, Until: func(ctx context.Context, _ *runtime.Host) error { return c.recheck(ctx, rt) }}
		return wait.Plan(ctx, nil)
	}}
}

// recheck returns a permanent error unless only clocks are wrong.
func (c *Checks) recheck(ctx context.Context, rt *runtime.Runtime) error {
	if err := c.look(ctx, rt); err != nil {
		return action.Permanent(err)
	}
	t := c.table(rt)
	if t.count(failure) == 0 {
		return nil
	}
	err := refuse(t, " after the hosts were prepared")
	for _, r := range t {
		if slices.ContainsFunc(r.Findings, func(f finding) bool { return f.Severity == failure && f.Check != "clock" }) {
			return err
		}
	}
	return errors.New(err.Error())
}
