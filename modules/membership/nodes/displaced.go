package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

// Displaced remembers whose pods a drain has moved, so that the next node can wait for them.
type Displaced struct{ owners task.PerHost[map[owner]int] }

// owner is a controller of pods. Its value in a map is how many of them were not ready even before the drain.
type owner struct{ namespace, uid string }

func (p pod) owner() owner {
	if len(p.Metadata.OwnerReferences) == 0 {
		return owner{}
	}
	return owner{p.Metadata.Namespace, p.Metadata.OwnerReferences[0].UID}
}

// isAwaited reports whether a pod is on its way to being ready.
func (p pod) isAwaited() bool {
	hasEnded := p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" || p.Metadata.DeletionTimestamp != ""
	return !hasEnded && !slices.ContainsFunc(p.Status.Conditions, func(c kube.Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

func namespacesOf(owners map[owner]int) (refs []kube.Ref) {
	for o := range owners {
		if r := kube.Pods.In(o.namespace); !slices.Contains(refs, r) {
			refs = append(refs, r)
		}
	}
	return refs
}

// note keeps what an earlier attempt has found, since the pods may have left by now.
func (d *Displaced) note(ctx context.Context, c kube.Client, h *runtime.Host, movable []pod) error {
	if d == nil || d.owners.Get(h) != nil {
		return nil
	}
	owners := map[owner]int{}
	for _, p := range movable {
		if p.Metadata.OwnerReferences[0].Kind != "Job" {
			owners[p.owner()] = 0
		}
	}
	pods, err := kube.List[pod](ctx, c, namespacesOf(owners)...)
	if err != nil {
		return err
	}
	for _, p := range pods {
		if _, isMoved := owners[p.owner()]; isMoved && p.isAwaited() {
			owners[p.owner()]++
		}
	}
	d.owners.Set(h, owners)
	return nil
}

// AwaitDisplaced waits until the pods that replace those of a drained node are ready.
// It follows the uncordon, since some may fit on no other node.
func (e Evict) AwaitDisplaced() action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		owners := e.Displaced.owners.Get(h)
		wait := kube.Wait{
			API: e.API, For: "the pods that have left " + h.Name + " to be ready", On: namespacesOf(owners), Timeout: max(e.Timeout, leastGrace),
			Until: func(ctx context.Context, c kube.Client) error {
				pods, err := kube.List[pod](ctx, c, namespacesOf(owners)...)
				return cmp.Or(err, areBack(owners, pods))
			},
		}
		return action.Plan{Wait: func(ctx context.Context) (action.Result, error) {
			err := e.API.OnFirstMaster(ctx, h.Runtime(), func(master *runtime.Host) error { return action.Do(ctx, master, wait) })
			switch {
			case err == nil || ctx.Err() != nil:
				return action.Result{}, err
			case e.Force:
				report.Warnf(ctx, "going on all the same: %v", err)
				return action.Result{}, nil
			}
			return action.Result{}, fmt.Errorf("%w\n  See why with kubectl describe pod. The same command then goes on with the next node.", err)
		}}, nil
	})
}

func areBack(owners map[owner]int, pods []pod) error {
	excused := maps.Clone(owners)
	for _, p := range pods {
		if left, isMoved := excused[p.owner()]; isMoved && p.isAwaited() {
			if left == 0 {
				return fmt.Errorf("pod %s is not ready", p)
			}
			excused[p.owner()]--
		}
	}
	return nil
}

// Rescue evicts those of the pods that are stranded on a node that is not Ready, so that they run elsewhere.
func Rescue(api kube.API, pods kube.Ref) action.Action {
	return action.Func(func(ctx context.Context, master *runtime.Host) (action.Plan, error) {
		c := api.On(master)
		all, err := kube.List[pod](ctx, c, pods)
		if err != nil {
			return action.Plan{}, err
		}
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return action.Plan{}, err
		}
		lost := stranded(all, nodes)
		if len(lost) == 0 {
			return action.Plan{}, nil
		}
		return action.Change(fmt.Sprintf("evict %s, from a node that is not Ready\n", lost), func(ctx context.Context) error {
			var errs []error
			for _, p := range lost {
				errs = append(errs, evict(ctx, c, p))
			}
			return errors.Join(errs...)
		}), nil
	})
}

func stranded(pods []pod, nodes kube.NodeList) (lost []pod) {
	for _, p := range pods {
		if n := nodes.Named(p.Spec.NodeName); n != nil && n.Ready() != nil && p.isAwaited() {
			lost = append(lost, p)
		}
	}
	return lost
}

// Spread evicts one of the pods if they have all ended up on one node, as drains leave them.
func Spread(api kube.API, pods kube.Ref) action.Action {
	return action.Func(func(ctx context.Context, master *runtime.Host) (action.Plan, error) {
		c := api.On(master)
		all, err := kube.List[pod](ctx, c, pods)
		all = slices.DeleteFunc(all, func(p pod) bool { return p.Metadata.DeletionTimestamp != "" })
		if err != nil || len(all) < 2 || slices.ContainsFunc(all, func(p pod) bool { return p.Spec.NodeName != all[0].Spec.NodeName }) {
			return action.Plan{}, err
		}
		nodes, err := c.Nodes(ctx)
		hasRoom := func(n kube.Node) bool {
			repels := slices.ContainsFunc(n.Spec.Taints, func(t kube.Taint) bool { return t.Key != kube.ControlPlaneRole })
			return n.Metadata.Name != all[0].Spec.NodeName && n.Ready() == nil && !repels
		}
		if !slices.ContainsFunc(nodes, hasRoom) {
			return action.Plan{}, err
		}
		return action.Change("evict "+all[0].String()+", which shares its node with the others\n", func(ctx context.Context) error { return evict(ctx, c, all[0]) }), nil
	})
}
