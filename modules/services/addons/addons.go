// Package addons installs the Helm charts and manifests that a Cluster file lists.
package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/services/network"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Module installs the add-ons in the file's order. The nodes must have their images.
func Module(spec cluster.Spec, api kube.API, stock *supply.Stock) pipeline.Module {
	m := pipeline.Module{Name: "addons"}
	if slices.ContainsFunc(spec.Addons, func(a config.Addon) bool { return !a.Sources.Chart.IsZero() }) {
		m.Tasks = append(m.Tasks, stock.InstallHelm(cluster.Masters))
	}
	for _, a := range spec.Addons {
		m.Tasks = slices.Concat(m.Tasks,
			hooks.Tasks("PreInstall-"+a.Name, a.PreInstall),
			newAddon(api, stock, a).tasks(),
			hooks.Tasks("PostInstall-"+a.Name, a.PostInstall),
		)
	}
	for _, a := range spec.Addons {
		if a.Prune {
			m.Tasks = append(m.Tasks, task.RemoteTask{Name: a.Name + ".prune", Desc: "Delete what has left add-on " + a.Name, Hosts: api.FirstMaster, Action: action.Func(newAddon(api, stock, a).prune)})
		}
	}
	return m
}

// Check reads the files of the pod network and of every add-on, so that a bad one
// is refused before any host is changed. It follows [supply.Stock.Check].
func Check(want plan.Cluster, api kube.API, stock *supply.Stock) pipeline.Module {
	return pipeline.Module{Name: "addons-check", Tasks: []task.Task{
		cluster.Decide("files", "Read the charts and manifests", func(context.Context, *runtime.Runtime) error { return check(want, api, stock) }),
	}}
}

func check(want plan.Cluster, api kube.API, stock *supply.Stock) error {
	var errs []error
	if want.Parts == nil || slices.Contains(want.Parts, artifact.Network) {
		errs = append(errs, network.Check(want, stock))
	}
	for _, a := range want.Addons {
		for _, step := range newAddon(api, stock, a).steps() {
			if _, err := step.read(); err != nil {
				errs = append(errs, refusal.Input("Mend the file or the add-on's sources; paths are relative to the Cluster file.", "add-on %s: %v", a.Name, err))
			}
		}
	}
	return errors.Join(errs...)
}

type addon struct {
	api   kube.API
	stock *supply.Stock
	config.Addon
}

func newAddon(api kube.API, stock *supply.Stock, a config.Addon) addon {
	return addon{api: api, stock: stock, Addon: a}
}

// step is an add-on's chart or its manifests.
type step struct {
	name string
	// read works only once the artifact has been verified.
	read func() (action.Action, error)
}

func (a addon) steps() []step {
	var steps []step
	if !a.Sources.Chart.IsZero() {
		steps = append(steps, step{"chart", a.release})
	}
	if len(a.Sources.YAML.Path) > 0 {
		steps = append(steps, step{"yaml", a.manifests})
	}
	return steps
}

func (a addon) tasks() []task.Task {
	var tasks []task.Task
	if a.Prune {
		tasks = append(tasks, task.RemoteTask{Name: a.Name + ".list", Desc: "List the objects of add-on " + a.Name, Hosts: a.api.FirstMaster, Action: action.Func(a.noteNew)})
	}
	for _, step := range a.steps() {
		tasks = append(tasks, task.RemoteTask{
			Name: a.Name + "." + step.name, Desc: fmt.Sprintf("Install add-on %s (%s)", a.Name, step.name),
			Hosts: a.api.FirstMaster, Attempts: 1 + a.Retries, Delay: a.Delay,
			Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
				install, err := step.read()
				if err != nil {
					return action.Plan{}, action.Permanent(err)
				}
				return install.Plan(ctx, h)
			}),
		})
	}
	return tasks
}
