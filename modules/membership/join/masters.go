package join

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var clearScript = sh.Read(scripts, "clear")

// removeMember makes way for a host that was reinstalled, or whose join was cut
// off. All such go before any joins: etcd takes no new member while one is down.
func (j Joins) removeMember() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if !j.want.EtcdKind().AsPods() || j.want.Live == nil {
			return action.Plan{}, nil
		}
		return j.store.PlanRemoval(ctx, h.Runtime(), h.Host)
	})
}

// prepareMaster clears what an earlier attempt left, and hands over the keys.
// They go through kk and not through a Secret, so nothing can expire or linger.
func (j Joins) prepareMaster(ctx context.Context, h, master *runtime.Host) error {
	var data string
	if j.want.EtcdKind().AsPods() {
		data = j.want.Etcd.DataDir
		members, _, err := j.store.Read(ctx, h.Runtime())
		if err == nil {
			err = members.CanAdd()
		}
		if err != nil {
			return err
		}
		if members.Of(j.want.Spec, h.Host) != nil {
			return action.Permanent(fmt.Errorf("etcd still has a member for %s\n  Run the same command again, and skip no task of the joins.", h.Name))
		}
	}
	if _, err := h.Run(ctx, remote.Command{Script: clearScript, Args: append([]string{data}, staticpod.RemoveLine(j.want.Spec)...)}); err != nil {
		return err
	}
	paths := controlplane.SharedKeys(j.want.Spec, h.Host)
	texts, err := cluster.ReadFiles(ctx, master, paths...)
	if err != nil {
		return err
	}
	var keys action.Copies
	for i, path := range paths {
		if len(texts[i]) == 0 {
			return action.Permanent(fmt.Errorf("%s lacks %s, which a new control plane needs\n  Put it back from another control plane or a backup.", master.Name, path))
		}
		keys = append(keys, action.Copy{Source: action.Bytes(texts[i]), Dest: path, Mode: pki.Mode(path), Scope: kube.Scope, Secret: true})
	}
	inputs, err := j.inputs(ctx, h, master)
	if err != nil {
		return err
	}
	return action.Do(ctx, h, append(keys, inputs...))
}

// inputs returns, from the other control plane, kk's own files, and those that flags name and h lacks.
func (j Joins) inputs(ctx context.Context, h, master *runtime.Host) (copies action.Copies, err error) {
	paths, err := j.planes.SharedFiles(h.Runtime())
	if err != nil {
		return nil, err
	}
	for _, c := range controlplane.Components(j.want) {
		for _, arg := range controlplane.Inputs(c.All) {
			own, err := cluster.ReadFile(ctx, h, arg.Value)
			if err != nil {
				return nil, err
			}
			if own == nil && !slices.Contains(paths, arg.Value) {
				paths = append(paths, arg.Value)
			}
		}
	}
	for _, path := range paths {
		text, err := cluster.ReadFile(ctx, master, path)
		if err != nil {
			return nil, err
		}
		if text != nil {
			copies = append(copies, action.Copy{Source: action.Bytes(text), Dest: path, Mode: 0o600, Scope: kube.Scope, Secret: true})
		}
	}
	return copies, nil
}
