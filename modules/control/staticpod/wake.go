package staticpod

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

var apiServer = process.Process{Name: "kube-apiserver"}

// StartTime is how long a static pod may take to be seen ready: its kubelet first probes after ten seconds, and then every ten.
const StartTime = 45 * time.Second

// Wake brings back an API server that an outage has worn out. Its kubelet may be about to end
// it for the probes that it failed, or be waiting up to five minutes to start it again.
func (sp Pods) Wake() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if err := sp.lives(ctx, h); err == nil || errors.Is(err, action.ErrNotYet) {
			return action.Plan{}, nil
		}
		etcdReturns := slices.ContainsFunc(h.Runtime().Hosts(), sp.want.IsStopped("etcd"))
		if !etcdReturns && !sp.etcdAnswers(ctx, h.Runtime()) {
			// A restart would not help, and the next survey names the cause.
			return action.Plan{}, nil
		}
		table, err := process.Read(ctx, h)
		if err != nil {
			return action.Plan{}, err
		}
		wait := sp.Watcher().Around(action.Wait{For: "kube-apiserver to answer", Until: sp.lives, Explain: explainer(apiServer.Name)})
		if !etcdReturns && isStarting(table, deadline.Of(ctx, StartTime)) {
			return wait.Plan(ctx, h)
		}
		effect.Announce(ctx, effect.Restart(apiServer.Name), h.Name)
		effect.Announce(ctx, effect.Restart("kubelet"), h.Name)
		return action.Change("restart the kubelet, and kube-apiserver, which does not answer\n", func(ctx context.Context) error {
			if err := sp.startAnew(ctx, h, apiServer.Name); err != nil {
				return err
			}
			return action.Do(ctx, h, wait)
		}), nil
	})
}

func isStarting(table process.Table, within time.Duration) bool {
	isNew := func(p process.Process) bool { return table.Runs(p) && table.Age(p) < within }
	return isNew(process.Kubelet) || isNew(apiServer)
}

func (sp Pods) etcdAnswers(ctx context.Context, rt *runtime.Runtime) bool {
	members, _, _ := sp.store.Describe(ctx, rt) // there are none after an error
	return len(members) > 0
}

// lives returns nil if h's own API server passes its kubelet's probe, or turns it away, and is not on its way out.
func (sp Pods) lives(ctx context.Context, h *runtime.Host) error {
	if err := sp.api.On(h).Probe(ctx, sp.address(h)); err != nil && !isTurnedAway(err) {
		return err
	}
	if err := sp.ready(ctx, h); kube.IsEnding(err) {
		return err
	}
	return nil
}

func isTurnedAway(err error) bool {
	return kube.HasCode(err, http.StatusUnauthorized) || kube.HasCode(err, http.StatusForbidden)
}
