// Package trial has the cluster's own programs judge the file's settings, before any of them is used.
package trial

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Trial is that of one run.
type Trial struct {
	want plan.Cluster
	now  *progress.Hosts
}

// New returns the Trial of a run.
func New(want plan.Cluster, now *progress.Hosts) Trial { return Trial{want, now} }

// Check looks for the files that flags name. On a running cluster it tries the settings that change, with the programs that are there.
func (t Trial) Check() pipeline.Module {
	live := cluster.Masters.Where(func(h *runtime.Host) bool { return t.want.Live != nil && t.want.Live.Via == h.Name && t.runsRelease() })
	return pipeline.Module{Name: "settings-check", Required: true, Tasks: []task.Task{
		// A hook may be what brings the files.
		task.RemoteTask{Name: "files", Desc: "Look for the files that flags name", Hosts: t.readers(), Prepare: task.Not(hooks.Pending(&t.want.Cluster)), Action: action.Look(t.findFiles)},
		task.RemoteTask{Name: "programs", Desc: "Try the settings", Hosts: live, Action: action.Look(t.try)},
		task.RemoteTask{Name: "secrets", Desc: "Check that the Secrets stay readable", Hosts: cluster.Masters.Where(t.dropsEncryption), Action: action.Look(t.refuseEncrypted)},
	}}
}

// Module tries the settings with the programs that the run has just brought, for a new cluster or a new release.
func (t Trial) Module() pipeline.Module {
	first := cluster.Masters.Where(func(h *runtime.Host) bool {
		return t.want.IsSeed(h) || (t.want.Live != nil && t.want.Live.Via == h.Name && !t.runsRelease())
	})
	return pipeline.Module{Name: "settings-trial", Tasks: []task.Task{
		task.RemoteTask{Name: "programs", Desc: "Try the settings", Hosts: first, Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			// In a dry run the programs are not there.
			return action.Plan{Wait: func(ctx context.Context) (action.Result, error) {
				return action.Result{}, errors.Join(t.findFiles(ctx, h), t.try(ctx, h))
			}}, nil
		})},
	}}
}

func (t Trial) runsRelease() bool { return t.want.Live.Version == t.want.Versions.Kubernetes }

func (t Trial) readers() task.Selector {
	return cluster.Masters.Where(func(h *runtime.Host) bool { return !t.want.KeepsSettings() && len(t.inputs()) > 0 })
}

// input is a file that a flag of one of the file's keys names.
type input struct {
	key string
	config.Arg
}

func (t Trial) inputs() (all []input) {
	for _, c := range controlplane.Components(t.want) {
		for _, arg := range controlplane.Inputs(c.Own) {
			if !t.want.PlaneFiles.Has(arg.Value) {
				all = append(all, input{c.Key, arg})
			}
		}
	}
	return all
}

func (t Trial) findFiles(ctx context.Context, h *runtime.Host) error {
	var queries []remote.Query
	for _, in := range t.inputs() {
		queries = append(queries, remote.Query{Path: in.Value})
	}
	found, err := h.Conn().Stat(ctx, queries...)
	errs := []error{err}
	for i, file := range found {
		if in := t.inputs()[i]; !file.Exists {
			errs = append(errs, refusal.Input("List it under kubernetes.controlPlaneFiles, or put it on every control plane first.", "%s has no %s, which %s in %s names", h.Name, in.Value, in.Name, in.key))
		}
	}
	return errors.Join(errs...)
}

// try asks the programs at once, and reports all that they object to.
func (t Trial) try(ctx context.Context, h *runtime.Host) error {
	judges, err := t.judges(ctx, h)
	if err != nil {
		return err
	}
	errs := make([]error, len(judges))
	var g errgroup.Group
	for i, j := range judges {
		g.Go(func() error {
			out, err := h.Conn().Run(ctx, j.command)
			errs[i] = t.report(ctx, j.program, j.verdict(out))
			return err
		})
	}
	return cmp.Or(g.Wait(), errors.Join(errs...))
}

func (t Trial) report(ctx context.Context, program string, v verdict) error {
	name := program + " " + t.want.Versions.Kubernetes
	if program == "etcd" {
		name = program + " " + t.want.Versions.EtcdRelease()
	}
	origin := func(words string) string {
		if named := process.Blame(t.want.Spec, program, words); named != "" {
			return "It comes from " + named + ". "
		}
		return ""
	}
	var errs []error
	for _, words := range v.dropped {
		if t.want.Strict {
			errs = append(errs, refusal.Input(origin(words)+"Check its spelling, or remove it.", "%s would drop a setting: %s", name, words))
		} else {
			report.Warnf(ctx, "%s will drop a setting: %s\n  %sCheck its spelling, or remove it.", name, words, origin(words))
		}
	}
	if v.refused != "" {
		errs = append(errs, refusal.Input(origin(v.refused)+"Mend the file, then run the same command again.", "%s refuses its settings: %s", name, v.refused))
	}
	if v.untried != "" {
		report.Warnf(ctx, "the settings of %s could not be tried beforehand: %s", program, v.untried)
	}
	return errors.Join(errs...)
}
