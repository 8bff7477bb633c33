package network

import (
	"context"
	"errors"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
)

// settings plans the change of what a plugin keeps outside its manifest, and the way back.
type settings func(context.Context, *runtime.Host) (change, back action.Plan, err error)

func noSettings(context.Context, *runtime.Host) (change, back action.Plan, err error) {
	return change, back, nil
}

// isEdit is false for a new cluster, for an upgrade, which no plugin promises to undo, and for a run that is told not to wait.
func (p Plugin) isEdit() bool { return p.Roll.Wary && p.selects("apply") && p.selects("ready") }

func (p Plugin) selects(task string) bool { return p.Want.Selects(moduleName, task) }

// trafficTime is for routes and rules that a plugin's pod sets only after it is ready.
const trafficTime = 30 * time.Second

// edit changes a running plugin. If its pods do not come up, or traffic that passed no longer does, it gets its old manifest back.
func (p Plugin) edit(ctx context.Context, master *runtime.Host, file action.Copy, others settings) (action.Plan, error) {
	change, back, err := others(ctx, master)
	if err != nil {
		return action.Plan{}, err
	}
	apply, err := kube.Apply{API: p.API, Manifest: file}.Plan(ctx, master)
	if err != nil {
		return apply, err
	}
	kept := roll.Beside(file.Dest)
	texts, err := cluster.ReadFiles(ctx, master, kept[0].Path, kept[0].Previous)
	if err != nil {
		return action.Plan{}, err
	}
	plans, wasCutOff := []action.Plan{change, apply}, len(texts[1]) > 0
	if wasCutOff {
		plans = append(plans, roll.Restart("keep the new settings of "+p.Want.PodNetwork().Title+" if it works with them\n"))
	} else if apply.Apply == nil || !p.runs(ctx, master, file, texts[0]) {
		// This is a repair, or the rest of an install, and has nothing to go back to.
		return roll.InOrder(plans...), nil
	}
	var before vitals.Findings
	part := roll.Part{
		Name: p.Want.PodNetwork().Title, Files: kept,
		Gate: func(ctx context.Context) error {
			// What an interrupted edit has broken is no excuse for it.
			if wasCutOff {
				return nil
			}
			return action.Do(ctx, master, action.Wait{For: "the API to tell of the nodes", Timeout: time.Minute, Until: func(ctx context.Context, h *runtime.Host) (err error) {
				before, err = p.Paths(ctx, h.Runtime())
				return err
			}})
		},
		// Kubernetes restarts its pods.
		Start: func(context.Context) error { return nil },
		Works: func(ctx context.Context) error { return p.works(ctx, master, before) },
		Undo:  func(ctx context.Context) error { return p.applyAgain(ctx, master, file, back) },
	}
	return p.Roll.Plan(master, func(*runtime.Host) roll.Part { return part }, plans...), nil
}

// runs reports whether the cluster is as an earlier text of the file says.
func (p Plugin) runs(ctx context.Context, master *runtime.Host, file action.Copy, text []byte) bool {
	if len(text) == 0 {
		return false
	}
	file.Source = action.Bytes(text)
	plan, err := kube.Apply{API: p.API, Manifest: file}.Plan(ctx, master)
	return err == nil && plan.Apply == nil
}

func (p Plugin) works(ctx context.Context, master *runtime.Host, before vitals.Findings) error {
	if err := action.Do(ctx, master, p.rollout()); err != nil {
		return err
	}
	return action.Do(ctx, master, action.Wait{For: "the traffic of pods to pass as before", Timeout: trafficTime, Until: func(ctx context.Context, h *runtime.Host) error {
		now, err := p.Paths(ctx, h.Runtime())
		if worse := now.Since(before); err == nil && len(worse) > 0 {
			return errors.New(worse[0].Problem)
		}
		return err
	}})
}

// applyAgain applies the manifest that the roll has put back in the file's place.
func (p Plugin) applyAgain(ctx context.Context, master *runtime.Host, file action.Copy, back action.Plan) error {
	text, err := cluster.ReadFile(ctx, master, file.Dest)
	if err == nil && back.Apply != nil {
		_, err = back.Apply(ctx)
	}
	if err != nil {
		return err
	}
	file.Source = action.Bytes(text)
	return action.Do(ctx, master, kube.Apply{API: p.API, Manifest: file})
}
