package nodes

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/kube"
)

// Budget is a PodDisruptionBudget.
type Budget struct {
	kube.Object
	Spec   struct{ Selector *selector }
	Status struct{ CurrentHealthy, DesiredHealthy, ExpectedPods int }
}

func (b Budget) String() string {
	return fmt.Sprintf("%s/%s, which wants %d healthy pods and has %d", b.Metadata.Namespace, b.Metadata.Name, b.Status.DesiredHealthy, b.Status.CurrentHealthy)
}

// Absolute reports whether the budget lets no pod go even when all are healthy.
func (b Budget) Absolute() bool {
	return b.Status.CurrentHealthy > 0 && b.Status.DesiredHealthy >= b.Status.ExpectedPods
}

type selector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key, Operator string
		Values        []string
	}
}

// matches follows policy/v1: no selector selects nothing, and an empty one everything.
func (s *selector) matches(labels map[string]string) bool {
	if s == nil {
		return false
	}
	for key, wanted := range s.MatchLabels {
		if value, ok := labels[key]; !ok || value != wanted {
			return false
		}
	}
	for _, e := range s.MatchExpressions {
		value, holds := labels[e.Key]
		if e.Operator == "In" || e.Operator == "NotIn" {
			holds = holds && slices.Contains(e.Values, value)
		}
		if holds != (e.Operator == "In" || e.Operator == "Exists") {
			return false
		}
	}
	return true
}

// warnOfBudgets names, in a dry run too, those that no waiting will satisfy.
func (e Evict) warnOfBudgets(ctx context.Context, c kube.Client, movable []pod) error {
	if len(movable) == 0 {
		return nil
	}
	budgets, err := kube.List[Budget](ctx, c, kube.Budgets)
	for _, b := range budgets {
		holds := func(p pod) bool {
			return p.Metadata.Namespace == b.Metadata.Namespace && b.Spec.Selector.matches(p.Metadata.Labels)
		}
		if b.Absolute() && slices.ContainsFunc(movable, holds) {
			report.Warnf(ctx, "the drain will be blocked by the disruption budget %s\n  Loosen it, or add a replica. --force-drain deletes its pods after --drain-timeout.", b)
		}
	}
	return err
}

// Selects reports whether the budget covers a pod of its namespace with these labels.
func (b Budget) Selects(labels map[string]string) bool { return b.Spec.Selector.matches(labels) }
