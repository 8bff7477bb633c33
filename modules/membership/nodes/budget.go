package nodes

import (
	"fmt"
	"slices"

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
