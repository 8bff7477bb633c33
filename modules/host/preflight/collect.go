package preflight

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// Collect returns m, changed so that what it refuses joins the table instead of
// ending the run. Its tasks after a refusal, and the collected modules that come
// after it, do nothing: they build on what was refused.
func (c *Checks) Collect(m pipeline.Module) pipeline.Module {
	c.refusals.after[m.Name] = m.After
	m.Tasks = slices.Clone(m.Tasks)
	for i, t := range m.Tasks {
		switch t := t.(type) {
		case task.LocalTask:
			plan := t.Plan
			t.Plan = func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
				if c.refusals.stopped(m.Name) {
					return action.Plan{}, nil
				}
				p, err := plan(ctx, rt)
				return p, c.refusals.keep(m.Name, "", rt, err)
			}
			m.Tasks[i] = t
		case task.RemoteTask:
			hosts, a := t.Hosts, t.Action
			if hosts == nil {
				hosts = task.AllHosts
			}
			t.Hosts = func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
				if c.refusals.stopped(m.Name) {
					return nil, nil
				}
				return hosts(ctx, rt)
			}
			t.Action = action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
				p, err := a.Plan(ctx, h)
				return p, c.refusals.keep(m.Name, h.Name, h.Runtime(), err)
			})
			m.Tasks[i] = t
		}
	}
	return m
}

// Explain returns a refusal of the plan as a table, beside what is wrong with the
// other hosts, and any other error as it is. Only precheck puts bad input there too.
func (c *Checks) Explain(ctx context.Context, rt *runtime.Runtime, err error) error {
	_, refused := errors.AsType[*refusal.Error](err)
	shown := refused || (c.thorough && err != nil)
	if !shown || c.refusals.keep("survey", "", rt, err) != nil || c.look(ctx, rt) != nil {
		return err
	}
	return c.report(ctx, rt)
}

// refusals holds what other modules have refused.
type refusals struct {
	// after maps each collected module to those that it follows.
	after map[string][]string

	mu      sync.Mutex
	found   []finding
	modules []string
}

// stopped reports whether the module, or one that it follows, has refused.
func (r *refusals) stopped(module string) bool {
	r.mu.Lock()
	refused := slices.Contains(r.modules, module)
	r.mu.Unlock()
	return refused || slices.ContainsFunc(r.after[module], r.stopped)
}

// keep puts a refusal in the table, and returns any other error.
func (r *refusals) keep(module, host string, rt *runtime.Runtime, err error) error {
	found, ok := asFindings(err)
	if !ok {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range found {
		f.Check, f.Severity, f.host = strings.TrimSuffix(module, "-check"), failure, host
		// A refusal that concerns one host begins with its name.
		if first, _, _ := strings.Cut(f.Problem, " "); f.host == "" && rt.Host(first) != nil {
			f.host = first
		}
		r.found = append(r.found, f)
	}
	r.modules = append(r.modules, module)
	return nil
}

// of returns a host's refusals, or with no name those of the cluster as a whole.
func (r *refusals) of(host string) []finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(append([]finding{}, r.found...), func(f finding) bool { return f.host != host })
}

// asFindings reports false unless err is made of refusals alone.
func asFindings(err error) (found []finding, ok bool) {
	if joined, isJoin := err.(interface{ Unwrap() []error }); isJoin {
		for _, err := range joined.Unwrap() {
			more, ok := asFindings(err)
			if !ok {
				return nil, false
			}
			found = append(found, more...)
		}
		return found, true
	}
	if e, ok := errors.AsType[*refusal.Error](err); ok {
		return []finding{{Problem: e.Reason, Remedy: e.Remedy}}, true
	}
	if e, ok := errors.AsType[*refusal.InputError](err); ok {
		return []finding{{Problem: e.Reason, Remedy: e.Remedy}}, true
	}
	if e, ok := errors.AsType[*artifact.Error](err); ok {
		var items []string
		for _, p := range e.Problems {
			items = append(items, p.Item.String())
		}
		return []finding{{Problem: strings.TrimSuffix("the artifact: "+e.Cause+": "+some(items), ": "), Remedy: e.Remedy}}, true
	}
	return nil, false
}
