package etcd

import (
	"context"
	"fmt"
	"path"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// change is one call of etcdctl member.
type change struct {
	of   config.Host
	args []string
	// done tells from that host's member whether a call whose answer was lost took effect.
	done func(*Member) bool
}

// make repeats the call on via, since etcd declines it for some seconds after
// any other change. If it never passes, the error explains the member on blame.
func (c change) make(ctx context.Context, s *cluster.State, via, blame *runtime.Host) error {
	wait := Healthy(s)
	wait.For = fmt.Sprintf("etcd to %s %s", c.args[0], Name(s, c.of))
	wait.Until = func(ctx context.Context, _ *runtime.Host) error {
		_, err := Ctl(ctx, s, via, append([]string{"member"}, c.args...)...)
		if err != nil {
			if members, _, listErr := list(ctx, s, via.Runtime()); listErr == nil && c.done(members.Of(s, c.of)) {
				return nil
			}
		}
		return err
	}
	return action.Do(ctx, blame, wait)
}

// PlanRemoval plans to take a host's member, if it has one, out of etcd, after a
// snapshot. It refuses to lose the quorum. The host need not answer.
func PlanRemoval(ctx context.Context, s *cluster.State, rt *runtime.Runtime, of config.Host) (action.Plan, error) {
	if s.Etcd.Type == config.EtcdExternal {
		return action.Plan{}, nil
	}
	members, via, err := Read(ctx, s, rt)
	m := members.Of(s, of)
	if m == nil {
		return action.Plan{}, err
	}
	if err := members.CanRemove(*m); err != nil {
		return action.Plan{}, err
	}
	return action.Change("remove "+m.String()+" from etcd\n", func(ctx context.Context) error {
		if !m.IsLearner {
			file := path.Join(s.Etcd.BackupDir, "before-removing-"+of.Name+".db")
			if _, err := via.Run(ctx, remote.Command{
				Script: `umask 077 && mkdir -p "$1" && shift && exec "$@"`,
				Args:   append([]string{s.Etcd.BackupDir}, Command(s, via.Host, DialTimeout(ctx), "snapshot", "save", file)...),
			}); err != nil {
				return err
			}
			report.Infof(ctx, "A snapshot of etcd is in %s on %s.", file, via.Name)
		}
		remove := change{of: of, args: []string{"remove", m.hexID()}, done: func(m *Member) bool { return m == nil }}
		if err := remove.make(ctx, s, via, via); err != nil {
			return err
		}
		// It may have been the leader.
		return action.Do(ctx, via, Healthy(s))
	}), nil
}
