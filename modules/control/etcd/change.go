package etcd

import (
	"context"
	"fmt"
	"path"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// change is one change of the members.
type change struct {
	of config.Host
	// verb completes "waiting for etcd to".
	verb string
	call func(ctx context.Context) error
	// done tells from that host's member whether a call whose answer was lost took effect.
	done func(*Member) bool
}

// insist repeats a change, since etcd declines it for some seconds after any
// other. If it never passes, the error explains the member on blame.
func (e Store) insist(ctx context.Context, c change, blame *runtime.Host) error {
	wait := e.healthWait()
	wait.For = fmt.Sprintf("etcd to %s %s", c.verb, e.want.EtcdKind().Name(c.of))
	wait.Until = func(ctx context.Context, _ *runtime.Host) error {
		err := c.call(ctx)
		if err != nil {
			if members, _, listErr := e.list(ctx, blame.Runtime()); listErr == nil && c.done(members.Of(e.want.Spec, c.of)) {
				return nil
			}
		}
		return err
	}
	return action.Do(ctx, blame, e.watched(wait))
}

// PlanRemoval plans to take a host's member, if it has one, out of etcd, after a
// snapshot. It refuses to lose the quorum. The host need not answer.
func (e Store) PlanRemoval(ctx context.Context, rt *runtime.Runtime, of config.Host) (action.Plan, error) {
	if !e.want.ManagesEtcd() {
		return action.Plan{}, nil
	}
	members, via, err := e.Read(ctx, rt)
	m := members.Of(e.want.Spec, of)
	if m == nil {
		return action.Plan{}, err
	}
	if err := members.CanRemove(*m); err != nil {
		return action.Plan{}, err
	}
	return action.Change("remove "+m.String()+" from etcd\n", func(ctx context.Context) error {
		if !m.IsLearner {
			file := path.Join(e.want.Etcd.BackupDir, "before-removing-"+of.Name+".db")
			if err := e.admin.Save(ctx, via, file); err != nil {
				return err
			}
			report.Infof(ctx, "A snapshot of etcd is in %s on %s.", file, via.Name)
		}
		remove := change{
			of: of, verb: "remove", done: func(m *Member) bool { return m == nil },
			call: func(ctx context.Context) error { return e.admin.Remove(ctx, via, *m) },
		}
		if err := e.insist(ctx, remove, via); err != nil {
			return err
		}
		// It may have been the leader.
		return action.Do(ctx, via, e.Healthy())
	}), nil
}
