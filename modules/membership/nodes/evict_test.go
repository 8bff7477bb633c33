package nodes

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestEvictionMovesOnlyPodsThatComeBack(t *testing.T) {
	var all []pod
	expect.NoError(t, json.Unmarshal([]byte(`[
		{"metadata": {"namespace": "a", "name": "web", "ownerReferences": [{"kind": "ReplicaSet"}]}},
		{"metadata": {"namespace": "a", "name": "agent", "ownerReferences": [{"kind": "DaemonSet"}]}},
		{"metadata": {"namespace": "a", "name": "static", "ownerReferences": [{"kind": "Node"}]}},
		{"metadata": {"namespace": "a", "name": "done", "ownerReferences": [{"kind": "Job"}]}, "status": {"phase": "Succeeded"}},
		{"metadata": {"namespace": "a", "name": "alone"}}]`), &all))
	expect.Equal(t, fmt.Sprint(sortPods(all)), "[a/web] [a/alone]")
}

func TestBudgetSelectors(t *testing.T) {
	labels := map[string]string{"app": "web", "tier": ""}
	for text, want := range map[string]bool{
		`null`:                            false,
		`{}`:                              true,
		`{"matchLabels": {"app": "web"}}`: true,
		`{"matchLabels": {"app": "db"}}`:  false,
		`{"matchLabels": {"zone": ""}}`:   false,
		`{"matchExpressions": [{"key": "app", "operator": "In", "values": ["db", "web"]}]}`: true,
		`{"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}`:    false,
		`{"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": [""]}]}`:      true,
		`{"matchExpressions": [{"key": "tier", "operator": "Exists"}]}`:                     true,
		`{"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}`:               false,
	} {
		var s *selector
		expect.NoError(t, json.Unmarshal([]byte(text), &s))
		if got := s.matches(labels); got != want {
			t.Errorf("%s matches: %t, want %t", text, got, want)
		}
	}
}

func TestAbsoluteBudgets(t *testing.T) {
	for _, c := range []struct {
		healthy, desired, expected int
		want                       bool
	}{{2, 2, 2, true}, {1, 3, 1, true}, {2, 1, 2, false}, {1, 1, 2, false}, {0, 1, 0, false}} {
		var b Budget
		b.Status.CurrentHealthy, b.Status.DesiredHealthy, b.Status.ExpectedPods = c.healthy, c.desired, c.expected
		if got := b.Absolute(); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
