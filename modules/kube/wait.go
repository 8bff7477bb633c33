package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
)

// Rollout waits until Deployments and DaemonSets have all their pods ready.
type Rollout struct {
	API       API
	Namespace string
	// Workloads are of the form kind/name. With a Selector they are kinds.
	Workloads []string
	Selector  string
	// DeadNodes is the number of nodes whose pods cannot be expected.
	DeadNodes int
	Timeout   time.Duration
}

// Plan implements [action.Action].
func (r Rollout) Plan(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	what := strings.Join(r.Workloads, " and ")
	if r.Selector != "" {
		what = "the pods of " + r.Selector
	}
	return action.Wait{
		For:     what,
		Timeout: r.Timeout,
		Until:   r.check,
		Explain: r.API.ExplainPods(r.Namespace),
	}.Plan(ctx, h)
}

func (r Rollout) check(ctx context.Context, h *runtime.Host) error {
	args := r.Workloads
	if r.Selector != "" {
		args = []string{strings.Join(r.Workloads, ","), "--selector", r.Selector}
	}
	found, err := List[Workload](ctx, r.API, h, append([]string{"--namespace", r.Namespace}, args...)...)
	if err != nil {
		return err
	}
	if len(found) < len(r.Workloads) {
		return fmt.Errorf("only %d of %s exist", len(found), strings.Join(r.Workloads, " and "))
	}
	var errs []error
	for _, w := range found {
		errs = append(errs, w.RolledOut(r.DeadNodes))
	}
	return errors.Join(errs...)
}

const eventsShown = 15

// ExplainPods returns a function that shows a namespace's pods and its latest
// warnings, for when a wait has timed out.
func (a API) ExplainPods(namespace string) func(context.Context, *runtime.Host) string {
	return func(ctx context.Context, h *runtime.Host) string {
		get := func(args ...string) []string {
			out, err := a.Kubectl(ctx, h, nil, append([]string{"get", RequestTimeout(ctx), "--namespace", namespace}, args...)...)
			if err != nil {
				out = []byte(err.Error())
			}
			return strings.Split(strings.TrimSpace(string(out)), "\n")
		}
		pods := get("pods", "-o", "wide")
		events := get("events", "--no-headers", "--field-selector", "type=Warning", "--sort-by", ".lastTimestamp")
		return "  " + strings.Join(append(pods, events[max(0, len(events)-eventsShown):]...), "\n  ")
	}
}
