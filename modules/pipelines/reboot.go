package pipelines

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/kube/steps"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/reboot"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
)

// Reboot takes hosts through a drain and a reboot, in a stage for each batch.
func Reboot(o reboot.Options) Command {
	return func(r Request) (*operation.Operation, error) {
		if o.Batch < 1 || o.BootTime <= 0 {
			return nil, errors.New("--batch and --boot-timeout must be more than zero")
		}
		q := inquire(r)
		selected, err := pipelinefile.ParseHosts(o.Hosts, &r.Cluster, nil)
		if err != nil {
			return nil, fmt.Errorf("--hosts: %w", err)
		}
		var file *pipelinefile.File
		if o.Pipeline != "" {
			options := pipelinefile.Options{Strict: r.Strict, Kinds: steps.Kinds(q.api), Selectors: steps.Selectors(q.api)}
			if file, err = pipelinefile.Load(o.Pipeline, &r.Cluster, options); err != nil {
				return nil, err
			}
		}
		// A Pipeline file is built for its run.
		var rt *runtime.Runtime
		var isDryRun bool
		var seen task.PerHost[reboot.Host]
		look := func() pipeline.Module {
			return surveying(task.RemoteTask{Name: "reboots", Desc: "See how far the hosts have come", Hosts: selected.Select, Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
				found, err := reboot.Look(ctx, o, h)
				seen.Set(h, found)
				return err
			})}, q.decide("selection", "List the hosts", func(ctx context.Context, given *runtime.Runtime) error {
				rt, isDryRun = given, operation.IsDryRun(ctx)
				return nil
			}))
		}
		want := reboot.Round{Cluster: q.undecided(), Ends: true}
		decide := func(r plan.Request, found survey.Found) (reboot.Round, error) {
			c, err := plan.Tend(r, found)
			var hosts []reboot.Host
			for _, h := range rt.Hosts() {
				if host := seen.Get(h); host.Name != "" {
					hosts = append(hosts, host)
				}
			}
			return reboot.Next(c, o, hosts, r.Now), err
		}
		return &operation.Operation{
			Name: "reboot", KeepsProxy: file != nil,
			Survey: []step{q.hosts(plan.Ours), q.finishRestarts, q.ownCluster, look, planInto(q, &want, decide)},
			Graph: func() *operation.Graph {
				var own []pipeline.Module
				if file != nil {
					own = file.Pipeline(rt, pipeline.Options{DryRun: isDryRun}).Modules
				}
				return q.site(want.Cluster).reboot(want, o, own, func() (*operation.Operation, error) { return Reboot(o)(r) })
			},
		}, nil
	}
}

func (s *site) reboot(want reboot.Round, o reboot.Options, own []pipeline.Module, next operation.Stage) *operation.Graph {
	batch := reboot.New(want, o, s.api, s.pods, s.roll)
	s.Check(batch.Check())
	drained := s.Change(batch.Drain())
	last := drained
	for _, m := range inOrder(own) {
		m.Name = "run-" + m.Name
		last = s.Change(limit(m, batch.IsDue), last)
	}
	rebooted := s.Change(batch.Reboot(), last)
	s.Guard(operation.Safeguard{Change: drained, Does: "moves the pods away first", Protects: []operation.Change{rebooted}})
	s.Guard(operation.Safeguard{Change: rebooted, Does: "lets the pods back", Protects: []operation.Change{drained}})
	if want.Ends {
		s.Change(s.health(), rebooted)
	} else if s.want.Selects(rebooted.String(), "record") {
		s.Next = next
	}
	return s.Graph
}

// inOrder puts each of a checked file's modules after those that it names.
func inOrder(modules []pipeline.Module) (sorted []pipeline.Module) {
	isPlaced := func(name string) bool {
		return slices.ContainsFunc(sorted, func(m pipeline.Module) bool { return m.Name == name })
	}
	for range modules {
		for _, m := range modules {
			if !isPlaced(m.Name) && !slices.ContainsFunc(m.After, func(name string) bool { return !isPlaced(name) }) {
				sorted = append(sorted, m)
			}
		}
	}
	return sorted
}
