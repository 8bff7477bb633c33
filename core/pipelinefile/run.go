package pipelinefile

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Pipeline returns the file as a pipeline for one run on rt with the options o.
// It dials only the hosts of the tasks that o selects, and takes no lock if
// those tasks only look.
func (f *File) Pipeline(rt *runtime.Runtime, o pipeline.Options) pipeline.Pipeline {
	r := &run{File: f, runtime: rt, dryRun: o.DryRun, hosts: map[*runtime.Host]memory{}, shared: map[string]result{}}
	for _, value := range f.secrets {
		r.hide(value.Reveal())
	}
	p := pipeline.Pipeline{Name: f.name, ReadOnly: true}
	var needed Hosts
	for _, m := range f.modules {
		module := pipeline.Module{Name: m.name, After: m.after, Batch: m.batch}
		for _, t := range m.tasks {
			module.Tasks = append(module.Tasks, r.task(t))
			if o.Selects(m.name, t.Name) {
				p.ReadOnly = p.ReadOnly && t.looks && t.rollback == ""
				needed.include(t.hosts)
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
	// behind says that a dry run has left out a change.
	behind atomic.Bool

	mu    sync.Mutex
	hosts map[*runtime.Host]memory
	// shared holds the results of tasks that have one host, which all hosts see.
	shared map[string]result
}

// memory is a host's part of a run. Its maps are replaced and never changed,
// since templates of other modules may be reading them.
type memory struct {
	vars    map[string]any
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

func (r *run) memoryOf(h *runtime.Host) memory {
	m, ok := r.hosts[h]
	if !ok {
		m.vars = r.vars
	}
	return m
}

func (r *run) recall(h *runtime.Host) memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.memoryOf(h)
	results := maps.Clone(r.shared)
	maps.Copy(results, m.results)
	m.results = results
	return m
}

func (r *run) remember(h *runtime.Host, change func(*memory)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.memoryOf(h)
	change(&m)
	r.hosts[h] = m
}

// hide masks a secret, also as the usual template functions would spell it.
func (r *run) hide(text string) {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(text)
	for _, form := range []string{
		text, base64.StdEncoding.EncodeToString([]byte(text)), url.QueryEscape(text),
		inner(strconv.Quote(text)), inner(string(asJSON)), strings.ReplaceAll(text, "'", `'\''`), strings.ReplaceAll(text, "'", "''"),
	} {
		r.secrets.Add(secret.New(form))
		r.runtime.Secrets().Add(secret.New(form))
	}
}

func (r *run) task(spec *taskSpec) task.RemoteTask {
	var jobs task.PerHost[*job]
	t := spec.RemoteTask
	t.Hosts = spec.hosts.Select
	t.Action = action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if jobs.Get(h) == nil {
			jobs.Set(h, &job{taskSpec: spec, run: r, host: h})
		}
		return jobs.Get(h).attempt(ctx)
	})
	if spec.rollback != "" {
		t.Rollback = action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) { return jobs.Get(h).undo(ctx) })
	}
	t.Observe = func(h *runtime.Host, o task.Outcome) {
		jobs.Get(h).conclude(o)
		jobs.Set(h, nil)
	}
	return t
}
