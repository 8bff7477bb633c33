package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// previousPath holds the settings that worked, until a member is healthy with new ones.
const previousPath = EnvPath + ".previous"

// Reconfigure applies changed settings, or a new program, to one member at a time.
func (e Store) Reconfigure() pipeline.Module {
	members := serviceHosts(e.want).Where(func(h *runtime.Host) bool { return e.now.Host(h).Etcd.Data })
	return pipeline.Module{
		Name:  "etcd-settings",
		Tasks: []task.Task{task.RemoteTask{Name: "restart", Desc: "Apply etcd's settings", Hosts: members, Parallel: 1, Action: e.Restart()}},
	}
}

// Restart gives a member the file's settings and restarts it, if they or its
// program differ from what it runs. It checks the quorum first, and puts the old
// settings back if the member does not return.
func (e Store) Restart() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		env := envFile(e.want.Spec, h.Host)
		write, err := env.Plan(ctx, h)
		if err != nil {
			return write, err
		}
		restart, err := Service().Plan(ctx, h)
		if err != nil || (write.Apply == nil && restart.Apply == nil) {
			return action.Plan{}, err
		}
		outage, err := e.CheckRestart(ctx, h)
		if err != nil {
			return action.Plan{}, err
		}
		return action.Change(write.Diff+restart.Diff, func(ctx context.Context) error {
			if _, err := h.Run(ctx, remote.Command{Script: copyScript, Args: []string{EnvPath, previousPath}}); err != nil {
				return err
			}
			if err := action.Do(ctx, h, env); err != nil {
				return err
			}
			if outage {
				defer hasten(ctx, h)()
			}
			return e.try(ctx, h)
		}), nil
	})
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
	return task.RemoteTask{
		Name: "etcd", Desc: "Finish an interrupted restart of etcd",
		Hosts: serviceHosts(e.want).Where(func(h *runtime.Host) bool { return e.now.Host(h).Etcd.Unsettled }),
		Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			return action.Change("keep etcd's new settings if it is healthy with them\n", func(ctx context.Context) error { return e.try(ctx, h) }), nil
		}),
	}
}

// try runs the member with the settings that it has, and else with the previous ones.
func (e Store) try(ctx context.Context, h *runtime.Host) error {
	err := action.Do(ctx, h, Service())
	if err == nil {
		err = action.Do(ctx, h, e.healthyUnlessCrashing())
	}
	if err != nil {
		texts, undoErr := cluster.ReadFiles(ctx, h, previousPath)
		if undoErr == nil {
			previous := action.Copy{Source: action.Bytes(texts[0]), Dest: EnvPath, Mode: 0o600, Scope: kube.Scope}
			undoErr = errors.Join(action.Do(ctx, h, previous), action.Do(ctx, h, Service()), action.Do(ctx, h, e.Healthy()))
		}
		if undoErr != nil {
			return fmt.Errorf("%w\n  It did not return with its old settings either: %w", err, undoErr)
		}
		err = fmt.Errorf("%w\n  The member is back on its old settings. Mend the file's etcd section, then run the same command again.", err)
	}
	_, rmErr := h.Run(ctx, remote.Command{Args: []string{"rm", "-f", previousPath}})
	return errors.Join(err, rmErr)
}

// healthyUnlessCrashing does not sit out the timeout for a member that cannot start.
func (e Store) healthyUnlessCrashing() action.Wait {
	wait := e.Healthy()
	healthy := wait.Until
	wait.Until = func(ctx context.Context, h *runtime.Host) error {
		err := healthy(ctx, h)
		if err == nil {
			return nil
		}
		out, _ := h.Conn().Run(ctx, remote.Command{Args: strings.Fields("systemctl show --value -p SubState etcd")})
		if strings.TrimSpace(string(out.Stdout)) == "auto-restart" {
			return action.Permanent(fmt.Errorf("etcd exits as it starts\n%s", strings.TrimRight(journal(ctx, e.want.Spec, h), "\n")))
		}
		return err
	}
	return wait
}

var copyScript = sh.Flush + sh.Read(scripts, "copy")
