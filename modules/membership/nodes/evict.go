package nodes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

// cordonAnnotation is set in the same write as the cordon, so any later run can
// tell kk's from an operator's.
const cordonAnnotation = "kubekeel.io/cordoned"

// Evict cordons a node that will come back, and moves its pods away. A pod that
// no controller would make again stays where it is.
type Evict struct {
	API     kube.API
	Timeout time.Duration
	// Force deletes the pods that are still there after the timeout.
	Force bool
}

// leastGrace is what deleted pods get to end, however short the timeout. After
// a restart of the API, a kubelet can take a minute to hear of them.
const leastGrace = 3 * time.Minute

// Limit is the timeout of a task that runs e.
func (e Evict) Limit() time.Duration { return e.Timeout + max(e.Timeout, leastGrace) + time.Minute }

type pod struct {
	Metadata struct {
		Name, Namespace   string
		Labels            map[string]string
		DeletionTimestamp string
		OwnerReferences   []struct{ Kind string }
	}
	Status struct{ Phase string }
}

func (p pod) String() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

// sortPods leaves out those that have ended or that belong to the node itself.
func sortPods(all []pod) (movable, bare []pod) {
	for _, p := range all {
		switch owners := p.Metadata.OwnerReferences; {
		case p.Status.Phase == "Succeeded", p.Status.Phase == "Failed":
		case len(owners) == 0:
			bare = append(bare, p)
		case owners[0].Kind != "DaemonSet" && owners[0].Kind != "Node":
			movable = append(movable, p)
		}
	}
	return movable, bare
}

func (e Evict) pods(ctx context.Context, master *runtime.Host, node string) (movable, bare []pod, err error) {
	all, err := kube.List[pod](ctx, e.API, master, "pods", "--all-namespaces", "--field-selector=spec.nodeName="+node)
	movable, bare = sortPods(all)
	return movable, bare, err
}

func readNode(ctx context.Context, api kube.API, h *runtime.Host) (master *runtime.Host, node *kube.Node, err error) {
	err = api.OnFirstMaster(ctx, h.Runtime(), func(m *runtime.Host) (err error) {
		master = m
		if node, err = kube.Get[kube.Node](ctx, api, m, "node", h.Name); err == nil && node == nil {
			err = fmt.Errorf("the cluster has no node %s", h.Name)
		}
		return err
	})
	return master, node, err
}

// Plan implements [action.Action].
func (e Evict) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	master, node, err := readNode(ctx, e.API, h)
	if err != nil {
		return action.Plan{}, err
	}
	movable, bare, err := e.pods(ctx, master, h.Name)
	if err != nil {
		return action.Plan{}, err
	}
	if len(bare) > 0 {
		report.Warnf(ctx, "these pods have no controller to make them again, so they stay: %s", bare)
	}
	var diff string
	if !node.Spec.Unschedulable {
		diff = "cordon " + h.Name + "\n"
	}
	for _, p := range movable {
		diff += "evict " + p.String() + "\n"
	}
	if diff == "" {
		return action.Plan{}, nil
	}
	effect.Announce(ctx, effect.Drain, h.Name)
	return action.Change(diff, func(ctx context.Context) error {
		if !node.Spec.Unschedulable {
			if err := setCordon(ctx, e.API, master, h.Name, true); err != nil {
				return err
			}
		}
		return e.empty(ctx, master, h.Name)
	}), nil
}

func (e Evict) empty(ctx context.Context, master *runtime.Host, node string) error {
	wait := func(timeout time.Duration, remove func(context.Context, *runtime.Host, pod) error) error {
		return action.Do(ctx, master, action.Wait{
			For: "the pods to leave " + node, Timeout: timeout,
			Until: func(ctx context.Context, master *runtime.Host) error { return e.sweep(ctx, master, node, remove) },
		})
	}
	err := wait(e.Timeout, e.evict)
	switch {
	case err == nil, ctx.Err() != nil:
		return err
	case e.Force:
		report.Warnf(ctx, "deleting the pods that are left: %v", err)
		return action.Permanent(wait(max(e.Timeout, leastGrace), e.delete))
	}
	return action.Permanent(fmt.Errorf("%w\n  Make room for the pods or loosen their budget, then run the same command again. --force-drain deletes them.", err))
}

// sweep asks each pod to go, and returns nil once there is none.
func (e Evict) sweep(ctx context.Context, master *runtime.Host, node string, remove func(context.Context, *runtime.Host, pod) error) error {
	movable, _, err := e.pods(ctx, master, node)
	if err != nil {
		return err
	}
	reasons := make([]error, len(movable))
	var g errgroup.Group
	g.SetLimit(patchesAtOnce)
	for i, p := range movable {
		g.Go(func() error {
			if p.Metadata.DeletionTimestamp == "" {
				reasons[i] = remove(ctx, master, p)
			}
			if reasons[i] == nil {
				reasons[i] = fmt.Errorf("pod %s is still ending", p)
			}
			return nil
		})
	}
	_ = g.Wait()
	return errors.Join(reasons...)
}

func (e Evict) evict(ctx context.Context, master *runtime.Host, p pod) error {
	body := fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, p.Metadata.Name)
	path := "/api/v1/namespaces/" + p.Metadata.Namespace + "/pods/" + p.Metadata.Name + "/eviction"
	_, err := e.API.Kubectl(ctx, master, strings.NewReader(body), "create", kube.RequestTimeout(ctx), "--raw", path, "-f", "-")
	if exit, ok := errors.AsType[*runtime.ExitError](err); !ok || !bytes.Contains(bytes.ToLower(exit.Output.Stderr), []byte("budget")) {
		return err
	}
	budgets, err := kube.List[Budget](ctx, e.API, master, "poddisruptionbudgets", "--namespace="+p.Metadata.Namespace)
	if err != nil {
		return err
	}
	budgets = slices.DeleteFunc(budgets, func(b Budget) bool { return !b.Spec.Selector.matches(p.Metadata.Labels) })
	var names []string
	for _, b := range budgets {
		names = append(names, b.String())
	}
	return fmt.Errorf("pod %s is held by the disruption budget %s", p, strings.Join(names, ", and by "))
}

func (e Evict) delete(ctx context.Context, master *runtime.Host, p pod) error {
	_, err := e.API.Kubectl(ctx, master, nil, "delete", "pod", "--wait=false", "--ignore-not-found", "--namespace="+p.Metadata.Namespace, p.Metadata.Name)
	return err
}

// Uncordon lets pods back onto a node that [Evict] cordoned, in whichever run.
func Uncordon(api kube.API) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		master, node, err := readNode(ctx, api, h)
		if err != nil || node.Metadata.Annotations[cordonAnnotation] == "" {
			return action.Plan{}, err
		}
		return action.Change("uncordon "+h.Name+"\n", func(ctx context.Context) error { return setCordon(ctx, api, master, h.Name, false) }), nil
	})
}

func setCordon(ctx context.Context, api kube.API, master *runtime.Host, node string, on bool) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Spec struct {
			Unschedulable bool `json:"unschedulable"`
		} `json:"spec"`
	}
	patch.Spec.Unschedulable, patch.Metadata.Annotations = on, map[string]*string{cordonAnnotation: nil}
	if on {
		patch.Metadata.Annotations[cordonAnnotation] = new("true")
	}
	text, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return api.Patch(ctx, master, "", "node/"+node, text)
}
