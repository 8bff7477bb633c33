package etcd

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
)

const mendFirst = "Bring the unhealthy members back, or first remove them with kk delete node."

func quorum(voters int) int { return voters/2 + 1 }

// votes counts the voting members, and those of them other than one that are healthy.
func (ms Members) votes(except uint64) (voters, healthy int) {
	for _, m := range ms {
		if !m.IsLearner {
			voters++
			if m.ID != except && m.Problem == "" {
				healthy++
			}
		}
	}
	return voters, healthy
}

// unhealthy describes the voting members, other than one, that do not answer.
func (ms Members) unhealthy(except uint64) string {
	var problems []string
	for _, m := range ms {
		if m.Problem != "" && !m.IsLearner && m.ID != except {
			problems = append(problems, fmt.Sprintf("%s is unhealthy (%s)", m, m.Problem))
		}
	}
	return strings.Join(problems, ", ")
}

// CanRemove refuses a removal after which the others would have no quorum.
func (ms Members) CanRemove(m Member) error {
	voters, healthy := ms.votes(m.ID)
	switch {
	case m.IsLearner:
	case voters == 1:
		return refusal.New("Add another etcd host first with kk add nodes, or remove everything with kk delete cluster.", "%s is etcd's only member", m)
	case healthy < quorum(voters-1):
		return refusal.New(mendFirst, "removing %s would lose etcd's quorum: of the %d members left, %d must be healthy, and %s",
			m, voters-1, quorum(voters-1), ms.unhealthy(m.ID))
	}
	return nil
}

// CanRestart refuses a restart that would lose the quorum. One or two members
// have none to spare, so theirs is allowed, and outage is true.
func (ms Members) CanRestart(m Member) (outage bool, err error) {
	voters, healthy := ms.votes(m.ID)
	switch {
	case m.IsLearner, m.Problem != "", healthy >= quorum(voters):
		return false, nil
	case voters <= 2:
		return true, nil
	}
	return false, refusal.New(mendFirst, "restarting %s would lose etcd's quorum: %d of the %d members must stay healthy, and %s",
		m, quorum(voters), voters, ms.unhealthy(m.ID))
}

// CanAdd refuses what etcd itself would: a new member while one is down.
func (ms Members) CanAdd() error {
	if problems := ms.unhealthy(0); problems != "" {
		return refusal.New(mendFirst, "etcd takes no new member while %s", problems)
	}
	return nil
}

// CheckRestart is [Members.CanRestart] for h's member.
func (e Store) CheckRestart(ctx context.Context, h *runtime.Host) (outage bool, err error) {
	members, _, err := e.Read(ctx, h.Runtime())
	m := members.Of(e.want.Spec, h.Host)
	if m == nil {
		return false, err
	}
	return members.CanRestart(*m)
}

// WarnOfOutage says what a restart costs for which [Store.CheckRestart] has reported one.
func WarnOfOutage(ctx context.Context, h *runtime.Host) {
	report.Warnf(ctx, "etcd has no member to spare, so the API is out for a moment while the one on %s restarts", h.Name)
}
