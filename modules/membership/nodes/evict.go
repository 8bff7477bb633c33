package nodes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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
	// Displaced, if set, learns what each drain moves.
	Displaced *Displaced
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
		OwnerReferences   []struct{ Kind, UID string }
	}
	Spec   struct{ NodeName string }
	Status struct {
		Phase      string
		Conditions []kube.Condition
	}
}

func (p pod) String() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

func (p pod) ref() kube.Ref { return kube.Pods.In(p.Metadata.Namespace).Named(p.Metadata.Name) }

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

func podsOn(ctx context.Context, c kube.Client, node string) (movable, bare []pod, err error) {
	all, err := kube.List[pod](ctx, c, kube.Pods.OnNode(node))
	movable, bare = sortPods(all)
	return movable, bare, err
}

func readNode(ctx context.Context, api kube.API, h *runtime.Host) (master *runtime.Host, node *kube.Node, err error) {
	err = api.OnFirstMaster(ctx, h.Runtime(), func(m *runtime.Host) (err error) {
		master = m
		node, err = Read(ctx, api.On(m), h.Name)
		return err
	})
	return master, node, err
}

// Read returns a node that must exist.
func Read(ctx context.Context, c kube.Client, name string) (*kube.Node, error) {
	node, err := kube.Get[kube.Node](ctx, c, kube.Nodes.Named(name))
	if err == nil && node == nil {
		err = fmt.Errorf("the cluster has no node %s", name)
	}
	return node, err
}

// Plan implements [action.Action].
func (e Evict) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	master, node, err := readNode(ctx, e.API, h)
	if err != nil {
		return action.Plan{}, err
	}
	movable, bare, err := podsOn(ctx, e.API.On(master), h.Name)
	if err != nil {
		return action.Plan{}, err
	}
	if len(bare) > 0 {
		report.Warnf(ctx, "these pods have no controller to make them again, so they stay: %s", bare)
	}
	if err := e.warnOfBudgets(ctx, e.API.On(master), movable); err != nil {
		return action.Plan{}, err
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
			if err := setCordon(ctx, e.API.On(master), h.Name, true); err != nil {
				return err
			}
		}
		if err := e.Displaced.note(ctx, e.API.On(master), h, movable); err != nil {
			return err
		}
		return e.empty(ctx, master, h.Name)
	}), nil
}

func (e Evict) empty(ctx context.Context, master *runtime.Host, node string) error {
	wait := func(timeout time.Duration, remove remover) error {
		return action.Do(ctx, master, kube.Wait{
			API: e.API, For: "the pods to leave " + node, Timeout: timeout, On: []kube.Ref{kube.Pods.OnNode(node), kube.Budgets},
			Until: func(ctx context.Context, c kube.Client) error { return sweep(ctx, c, node, remove) },
		})
	}
	err := wait(e.Timeout, evict)
	switch {
	case err == nil, ctx.Err() != nil:
		return err
	case e.Force:
		report.Warnf(ctx, "deleting the pods that are left: %v", err)
		return action.Permanent(wait(max(e.Timeout, leastGrace), deletePod))
	}
	return action.Permanent(fmt.Errorf("%w\n  Make room for the pods or loosen their budget, then run the same command again. --force-drain deletes them.", err))
}

type remover func(context.Context, kube.Client, pod) error

// sweep asks each pod to go, and returns nil once there is none.
func sweep(ctx context.Context, c kube.Client, node string, remove remover) error {
	movable, _, err := podsOn(ctx, c, node)
	if err != nil {
		return err
	}
	reasons := make([]error, len(movable))
	var g errgroup.Group
	g.SetLimit(patchesAtOnce)
	for i, p := range movable {
		g.Go(func() error {
			if p.Metadata.DeletionTimestamp == "" {
				reasons[i] = remove(ctx, c, p)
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

func evict(ctx context.Context, c kube.Client, p pod) error {
	body := fmt.Appendf(nil, `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, p.Metadata.Name)
	refused := c.Send(ctx, kube.Request{Verb: kube.VerbCreate, Ref: p.ref(), Subresource: "eviction", Body: body})
	if refused == nil {
		return nil
	}
	budgets, _ := kube.List[Budget](ctx, c, kube.Budgets.In(p.Metadata.Namespace)) // without them, the server's own words serve
	var names []string
	for _, b := range budgets {
		if b.Spec.Selector.matches(p.Metadata.Labels) {
			names = append(names, b.String())
		}
	}
	// The server fails on a pod that has two.
	if isHeld := len(names) > 1 || (len(names) == 1 && kube.HasCode(refused, http.StatusTooManyRequests)); isHeld {
		return fmt.Errorf("pod %s is held by the disruption budget %s", p, strings.Join(names, ", and by "))
	}
	return fmt.Errorf("pod %s: %w", p, refused)
}

func deletePod(ctx context.Context, c kube.Client, p pod) error { return c.Delete(ctx, p.ref()) }

// Uncordon lets pods back onto a node that [Evict] cordoned, in whichever run.
func Uncordon(api kube.API) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		master, node, err := readNode(ctx, api, h)
		if err != nil || node.Metadata.Annotations[cordonAnnotation] == "" {
			return action.Plan{}, err
		}
		return action.Change("uncordon "+h.Name+"\n", func(ctx context.Context) error { return setCordon(ctx, api.On(master), h.Name, false) }), nil
	})
}

func setCordon(ctx context.Context, c kube.Client, node string, on bool) error {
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
	return c.Patch(ctx, kube.Nodes.Named(node), text)
}
