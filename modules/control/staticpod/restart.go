package staticpod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var stateScript = prelude + sh.Read(scripts, "state")

// readyTime is how long a component with untried settings may run without becoming healthy.
const readyTime = time.Minute

// holdTime outlasts a kubelet's first back-off. That doubles, up to five minutes, each time that it sees the same manifest again.
const holdTime = 20 * time.Second

// restart waits until a container that is newer than the manifest is healthy.
func (sp Pods) restart(ctx context.Context, h *runtime.Host, name string) error {
	wait := action.Wait{For: name + " to run with its new manifest", Timeout: 4 * time.Minute, Explain: explainer(name)}
	if name == "etcd" {
		wait.For += ", and kube-apiserver to be ready again"
		wait.Explain = explainer(name, apiServer.Name)
	}
	nudge := name == "etcd"
	began, mayRelease := time.Now(), sp.roll.Wary
	var since time.Time
	wait.Until = func(ctx context.Context, h *runtime.Host) error {
		out, err := h.Run(ctx, remote.Command{Script: stateScript, Args: []string{sp.spec.Socket(), name}})
		if err != nil {
			return err
		}
		state, notRunning := string(out.Stdout), errors.New("it is not running")
		switch {
		case nudge && !strings.Contains(state, "new"):
			nudge = false
			// Before the kubelet starts a changed static pod it tells the API server, which without etcd hangs for half a minute.
			return cmp.Or(sp.startAnew(ctx, h, "etcd", apiServer.Name), notRunning)
		case strings.Contains(state, "old"):
			// An API server would use all of its grace period.
			_, err := h.Run(ctx, Stop(sp.spec, name))
			return cmp.Or(err, notRunning)
		case state == "" && mayRelease && time.Since(began) > deadline.Of(ctx, holdTime):
			mayRelease = false
			report.Infof(ctx, "restarting the kubelet, which holds %s back", name)
			_, err := h.Run(ctx, remote.Command{Args: []string{"systemctl", "restart", "--no-block", "kubelet"}})
			return cmp.Or(err, notRunning)
		case state == "":
			return notRunning
		}
		since, err = cmp.Or(since, time.Now()), sp.healthy(ctx, h, name)
		if hopeless := sp.roll.Wary && name != "etcd" && time.Since(since) > deadline.Of(ctx, readyTime); err != nil && hopeless {
			return action.Permanent(fmt.Errorf("%s runs, and does not become healthy: %w\n%s", name, err, wait.Explain(ctx, h)))
		}
		return err
	}
	return action.Do(ctx, h, wait)
}

func (sp Pods) healthy(ctx context.Context, h *runtime.Host, name string) error {
	// With the API down, what else it lacks may be next to be mended.
	if sp.want.Mends {
		return nil
	}
	switch name {
	case "etcd":
		if err := action.Do(ctx, h, sp.store.Healthy()); err != nil {
			return err
		}
		if err := sp.ready(ctx, h); err != nil {
			return fmt.Errorf("etcd is healthy, but kube-apiserver is not: %w", err)
		}
		return nil
	case "kube-apiserver":
		if err := sp.ready(ctx, h); err != nil {
			return err
		}
		return sp.AdmitsProbes(ctx, h)
	}
	return sp.Answers(ctx, h, name)
}

// Answers asks one of [cluster.Components] whether it is healthy. Other pods have no way to say.
func (sp Pods) Answers(ctx context.Context, h *runtime.Host, name string) (err error) {
	if name == "kube-apiserver" {
		return sp.ready(ctx, h)
	}
	port, listens := map[string]uint16{"kube-controller-manager": 10257, "kube-scheduler": 10259}[name]
	if !listens {
		return nil
	}
	// The file may bind it to either.
	for _, address := range []netip.Addr{cluster.Loopback, h.InternalAddress} {
		if err = sp.api.On(h).Healthy(ctx, netip.AddrPortFrom(address, port)); err == nil {
			break
		}
	}
	return err
}

// AdmitsProbes returns an error if h's API server turns away the kubelet's probes, which have no login.
func (sp Pods) AdmitsProbes(ctx context.Context, h *runtime.Host) error {
	if err := sp.api.On(h).Probe(ctx, sp.address(h)); isTurnedAway(err) {
		return action.Permanent(fmt.Errorf("kube-apiserver turns away the kubelet's probes, which would kill it: %w\n  Let anonymous requests reach /livez and /readyz.", err))
	}
	return nil
}
