package nodes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/scene"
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

func TestASweepNamesWhatHoldsEachPod(t *testing.T) {
	api := scene.API{
		Answers: map[string]string{
			"/api/v1/pods?fieldSelector=spec.nodeName%3Dnode2": `{"items":[
				{"metadata":{"name":"held","namespace":"a","labels":{"app":"web"},"ownerReferences":[{"kind":"ReplicaSet"}]}},
				{"metadata":{"name":"busy","namespace":"a","ownerReferences":[{"kind":"ReplicaSet"}]}},
				{"metadata":{"name":"ending","namespace":"a","deletionTimestamp":"now","ownerReferences":[{"kind":"ReplicaSet"}]}},
				{"metadata":{"name":"bare","namespace":"a"}}]}`,
			"/apis/policy/v1/namespaces/a/poddisruptionbudgets": `{"items":[{"metadata":{"name":"web","namespace":"a"},"spec":{"selector":{"matchLabels":{"app":"web"}}}}]}`,
		},
		Refuse: func(kube.Request) error {
			return &kube.StatusError{Code: http.StatusTooManyRequests, Message: "try later"}
		},
	}
	err := sweep(t.Context(), api.Kube().On(nil), "node2", evict)
	expect.Error(t, err, "pod a/held is held by the disruption budget a/web", "pod a/busy: try later", "pod a/ending is still ending")
	expect.Contains(t, api.Changes(), "create /api/v1/namespaces/a/pods/held/eviction")
	expect.Lacks(t, api.Changes(), "ending", "bare")
	expect.NoError(t, sweep(t.Context(), api.Kube().On(nil), "node3", evict))
}
