package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Rollout waits until Deployments and DaemonSets have all their pods ready.
type Rollout struct {
	API API
	// Workloads must each name or select one or more.
	Workloads []Ref
	// DeadNodes is the number of nodes whose pods cannot be expected.
	DeadNodes int
	Timeout   time.Duration
}

// Plan implements [action.Action].
func (r Rollout) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	watches := map[Ref]*crashes{}
	return Wait{
		API: r.API, For: r.names(), Timeout: r.Timeout, On: append(slices.Clone(r.Workloads), Pods.In(r.Workloads[0].Namespace)),
		Until: func(ctx context.Context, c Client) error { return r.check(ctx, c, watches) }, Explain: r.API.ExplainPods(r.Workloads[0].Namespace),
	}.Plan(ctx, h)
}

func (r Rollout) names() string {
	var names []string
	for _, w := range r.Workloads {
		if w.Labels != "" {
			return "the pods of " + w.Labels
		}
		names = append(names, w.String())
	}
	return strings.Join(names, " and ")
}

func (r Rollout) check(ctx context.Context, c Client, watches map[Ref]*crashes) error {
	found, err := List[Workload](ctx, c, r.Workloads...)
	if err != nil {
		return err
	}
	if len(found) < len(r.Workloads) {
		return fmt.Errorf("only %d of the %d workloads exist", len(found), len(r.Workloads))
	}
	var errs []error
	for _, w := range found {
		unready, pods := w.RolledOut(r.DeadNodes), w.Pods()
		if unready == nil {
			continue
		}
		watches[pods] = cmp.Or(watches[pods], &crashes{})
		if err := watches[pods].check(ctx, c, pods); action.IsPermanent(err) {
			return err
		}
		errs = append(errs, unready)
	}
	return errors.Join(errs...)
}

const eventsShown = 15

// ExplainPods returns a function that shows a namespace's pods and its latest
// warnings, for when a wait has timed out.
func (a API) ExplainPods(namespace string) func(context.Context, *runtime.Host) string {
	return func(ctx context.Context, h *runtime.Host) string {
		get := func(args ...string) []string {
			out, err := h.Run(ctx, remote.Command{Args: a.Command(append([]string{"get", RequestTimeout(ctx), "--namespace", namespace}, args...)...)})
			if err != nil {
				out.Stdout = []byte(err.Error())
			}
			return strings.Split(strings.TrimSpace(string(out.Stdout)), "\n")
		}
		pods := get("pods", "-o", "wide")
		events := get("events", "--no-headers", "--field-selector", "type=Warning", "--sort-by", ".lastTimestamp")
		return "  " + strings.Join(append(pods, events[max(0, len(events)-eventsShown):]...), "\n  ")
	}
}
