package pipelinefile

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/internal/step"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Pipeline returns the file as a pipeline for one run on rt with the options o.
// It dials only the hosts of the tasks that o selects, and takes no lock if
// those tasks only look.
func (f *File) Pipeline(rt *runtime.Runtime, o pipeline.Options) pipeline.Pipeline {
	r := &run{File: f, runtime: rt, dryRun: o.DryRun, hosts: map[*runtime.Host]memory{}, shared: map[string]result{}, vars: map[place]variables{}}
	for _, value := range f.secrets {
		r.hide(value.Reveal())
	}
	p := pipeline.Pipeline{Name: f.name, ReadOnly: true}
	var needed Hosts
	for _, m := range f.modules {
		module := pipeline.Module{Name: m.name, After: m.after, Batch: m.batch, NoLockstep: m.noLockstep}
		if f.limit != nil {
			module.Limit = f.limit.has()
		}
		for _, t := range m.tasks {
			module.Tasks = append(module.Tasks, r.task(t))
			if o.Selects(m.name, t.Name) {
				p.ReadOnly = p.ReadOnly && t.looks && t.rollback == ""
				needed.include(t.hosts.within(f.limit, rt))
				if t.on != nil {
					needed.include(*t.on)
				}
			}
		}
		p.Modules = append(p.Modules, module)
	}
	needed.Dial(&p)
	return p
}

// run is what the tasks of one run hand on.
type run struct {
	*File
	runtime *runtime.Runtime
	dryRun  bool
	secrets secret.Mask
	// hasSecrets spares a run without any the search for them.
	hasSecrets atomic.Bool
	// behind says that a dry run has left out a change.
	behind atomic.Bool

	mu    sync.Mutex
	hosts map[*runtime.Host]memory
	// shared holds the results of tasks that have one host, which all hosts see.
	shared map[string]result
	vars   map[place]variables
}

// place is what decides which variables a task starts from.
type place struct {
	source *source
	host   *runtime.Host
}

// memory is a host's part of a run. Its maps are replaced and never changed,
// since templates of other modules may be reading them.
type memory struct {
	// vars are those that tasks have set.
	vars    variables
	results map[string]result
	// unknown holds the variables that a dry run could not set.
	unknown map[string]bool
	// entered holds the outcome of each module's when.
	entered map[*module]bool
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	next := make(map[K]V, len(m)+1)
	maps.Copy(next, m)
	next[key] = value
	return next
}

// variables returns those that a module's tasks see on a host, given what has been set there.
func (r *run) variables(m *module, h *runtime.Host, set variables) variables {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := place{m.source, h}
	if r.vars[at] == nil {
		r.vars[at] = r.variablesOf(m.source, h.Name)
	}
	if len(set) == 0 {
		return r.vars[at]
	}
	all := maps.Clone(r.vars[at])
	maps.Copy(all, set)
	return all
}

func (r *run) recall(h *runtime.Host) memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.hosts[h]
	results := maps.Clone(r.shared)
	maps.Copy(results, m.results)
	m.results = results
	return m
}

func (r *run) remember(h *runtime.Host, change func(*memory)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.hosts[h]
	change(&m)
	r.hosts[h] = m
}

func (r *run) task(spec *taskSpec) task.RemoteTask {
	var jobs task.PerHost[*job]
	t := spec.RemoteTask
	t.Hosts = spec.hosts.within(r.limit, r.runtime).Select
	t.Action = taskAction{spec, r, &jobs}
	if spec.rollback != "" {
		t.Rollback = action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) { return jobs.Get(h).undo(ctx) })
	}
	t.Observe = func(h *runtime.Host, o task.Outcome) {
		jobs.Get(h).conclude(o)
		jobs.Set(h, nil)
	}
	return t
}

// taskAction gives each host a job.
type taskAction struct {
	spec *taskSpec
	run  *run
	jobs *task.PerHost[*job]
}

func (a taskAction) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	if a.jobs.Get(h) == nil {
		a.jobs.Set(h, &job{taskSpec: a.spec, run: a.run, host: h})
	}
	return a.jobs.Get(h).attempt(ctx)
}

// Foresee implements [step.Foreseer].
func (a taskAction) Foresee(ctx context.Context, h *runtime.Host) (step.Outlook, bool) {
	if len(a.spec.hosts.chosen) == 0 && !slices.Contains(a.spec.hosts.named, h.Name) {
		return step.Outlook{}, true
	}
	j := &job{taskSpec: a.spec, run: a.run, host: h}
	return j.foresee(ctx)
}
