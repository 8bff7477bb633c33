package etcd

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Files are those that a member runs with.
var Files = roll.Beside(EnvPath, unitPath)

// Reconfigure applies changed settings, or a new program, to one member at a time.
func (e Store) Reconfigure(among func(*runtime.Host) bool) pipeline.Module {
	hasData := func(h *runtime.Host) bool { return e.now.Host(h).Etcd.Data && among(h) && e.want.HasOwnLayout(h) }
	return pipeline.Module{Name: "etcd-settings", Tasks: []task.Task{
		e.roll.Task(task.RemoteTask{Name: "restart", Desc: "Apply etcd's settings", Hosts: serviceHosts(e.want).Where(hasData), Action: e.Restart()}, hasData),
	}}
}

// Restart gives a member the file's settings and restarts it, if they or its program differ from what it runs.
func (e Store) Restart() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		write, err := action.Copies{envFile(e.want.Spec, h.Host), unitFile(e.now.Host(h).UnitProxy)}.Plan(ctx, h)
		if err != nil {
			return write, err
		}
		restart, err := Service().Plan(ctx, h)
		if err != nil || (write.Apply == nil && restart.Apply == nil) {
			return action.Plan{}, err
		}
		// A dry run should tell of a refusal too.
		if !e.wasStopped(h) {
			if _, err := e.CheckRestart(ctx, h); err != nil {
				return action.Plan{}, err
			}
		}
		return e.roll.Plan(h, e.part, write, roll.Restart(restart.Diff)), nil
	})
}

func (e Store) wasStopped(h *runtime.Host) bool {
	return slices.Contains(e.want.Found.Host(h.Name).Stopped, "etcd")
}

func (e Store) part(h *runtime.Host) roll.Part { return e.partStartedBy(h, Service()) }

func (e Store) partStartedBy(h *runtime.Host, start action.Action) roll.Part {
	var outage bool
	return roll.Part{
		Name: "etcd", Processes: []process.Process{process.EtcdService}, Files: Files,
		Gate: func(ctx context.Context) (err error) {
			if !e.wasStopped(h) {
				outage, err = e.CheckRestart(ctx, h)
			}
			if outage {
				WarnOfOutage(ctx, h)
			}
			return err
		},
		Start: func(ctx context.Context) error {
			if outage {
				defer hasten(ctx, h)()
			}
			return action.Do(ctx, h, start)
		},
		Works: func(ctx context.Context) error {
			if e.wasStopped(h) {
				// The others that make its quorum may be next to be mended.
				return action.Do(ctx, h, e.listening())
			}
			return action.Do(ctx, h, e.healthWait())
		},
	}
}

// listening waits until a member has accepted its settings.
func (e Store) listening() action.Wait {
	return action.Wait{For: "etcd to listen", Timeout: time.Minute, Explain: e.Explain, Until: func(ctx context.Context, h *runtime.Host) error {
		_, err := h.Run(ctx, remote.Command{Script: `ss -Hltn "sport = :$1" | grep -q .`, Args: []string{strconv.Itoa(e.want.Etcd.PeerPort)}})
		return err
	}}
}

var hastenScript = sh.Read(scripts, "hasten")

// hasten cuts etcd's next stop short, until the returned function is called. A member that
// is asked to stop takes no more requests, and waits 15 s for the API servers' watches to end.
// Only after that would it hand its leadership over, which is no use without a quorum.
func hasten(ctx context.Context, h *runtime.Host) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { _, _ = h.Run(ctx, remote.Command{Script: hastenScript}) }) // without it, the stop only takes longer
	return func() {
		cancel()
		running.Wait()
	}
}

// Resume finishes a [Store.Restart] that was interrupted, so that the API can answer.
func (e Store) Resume() task.RemoteTask {
	return e.roll.Resuming("etcd", serviceHosts(e.want).Where(func(h *runtime.Host) bool { return e.now.Host(h).Etcd.Unsettled }), e.part)
}
