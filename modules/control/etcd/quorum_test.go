package etcd

import (
	"fmt"
	"testing"

	"github.com/kubekeel/kubekeel/test/expect"
)

// members builds m1, m2, ... from a letter each: healthy, down or learner.
func members(states string) Members {
	var ms Members
	for i, state := range states {
		m := Member{ID: uint64(i + 1), Name: fmt.Sprint("m", i+1), IsLearner: state == 'l'}
		if state != 'h' {
			m.Problem = "no answer"
		}
		ms = append(ms, m)
	}
	return ms
}

func TestCanRemoveTheFirst(t *testing.T) {
	for states, want := range map[string]string{
		"h": "only member", "hl": "only member", "lh": "", "hh": "", "hhh": "", "dhh": "", "hhhd": "", "hhhhd": "", "dhhhd": "",
		"hhd":   "of the 2 members left, 2 must be healthy, and m3 is unhealthy (no answer)",
		"hhhdd": "of the 4 members left, 3 must be healthy",
		"hhdl":  "would lose etcd's quorum",
	} {
		t.Run(states, func(t *testing.T) {
			ms := members(states)
			expect.Refusal(t, ms.CanRemove(ms[0]), want)
		})
	}
}

func TestCanRestartTheFirst(t *testing.T) {
	for states, want := range map[string]struct {
		outage  bool
		refusal string
	}{
		"h": {outage: true}, "hh": {outage: true}, "hhl": {outage: true}, "hhh": {}, "dhh": {}, "hhhhd": {},
		"hhd":  {refusal: "2 of the 3 members must stay healthy, and m3 is unhealthy"},
		"hhhd": {refusal: "3 of the 4 members"},
	} {
		t.Run(states, func(t *testing.T) {
			ms := members(states)
			outage, err := ms.CanRestart(ms[0])
			expect.Refusal(t, err, want.refusal)
			expect.Equal(t, outage, want.outage)
		})
	}
}

func TestCanAdd(t *testing.T) {
	expect.NoError(t, members("hhl").CanAdd())
	expect.Error(t, members("hhd").CanAdd(), "m3 is unhealthy", "kk delete node")
}

func TestSetHealth(t *testing.T) {
	ms := Members{
		{ClientURLs: []string{"https://203.0.113.11:2379"}}, {ClientURLs: []string{"https://203.0.113.12:2379"}}, {IsLearner: true}, {},
	}
	expect.NoError(t, ms.setHealth([]byte(`[{"endpoint":"https://203.0.113.11:2379","health":true},
		{"endpoint":"https://203.0.113.12:2379","health":false,"error":"context deadline exceeded"}]`)))
	for i, want := range []string{"", "https://203.0.113.12:2379: no answer", "it is still a learner", "it has never started"} {
		expect.Equal(t, ms[i].Problem, want)
	}
	expect.Error(t, ms.setHealth(nil), "etcdctl's report")
}
