package staticpod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Folder holds the manifests that the kubelet runs.
const Folder = "/etc/kubernetes/manifests"

var differsScript = sh.Read(scripts, "differs")

// Differs reports whether the component would change with the manifest in the folder next.
func Differs(ctx context.Context, h *runtime.Host, next, name string) (bool, error) {
	out, err := h.Run(ctx, remote.Command{Script: differsScript, Args: []string{manifest(next, name), manifest(Folder, name)}})
	return len(out.Stdout) > 0, err
}

func manifest(folder, name string) string { return path.Join(folder, name+".yaml") }

var placeScript = sh.Flush + sh.Read(scripts, "place")

// Replace runs a component with its manifest in the folder next. If it does not
// become healthy, the old manifest comes back.
func (sp Pods) Replace(ctx context.Context, h *runtime.Host, next, name string) error {
	_, err := h.Run(ctx, remote.Command{
		Script: placeScript + `place "$2" "$3" && place "$1" "$2"`,
		Args:   []string{manifest(next, name), manifest(Folder, name), manifest(survey.PreviousManifests, name)},
	})
	if err != nil {
		return err
	}
	return sp.keepOrUndo(ctx, h, name)
}

// Resume finishes a [Pods.Replace] that was interrupted, so that the API can answer.
func (sp Pods) Resume() task.RemoteTask {
	return task.RemoteTask{
		Name: "control-plane", Desc: "Finish an interrupted change of the control plane",
		Hosts: cluster.Masters.Where(func(h *runtime.Host) bool { return sp.now.Host(h).Unsettled && sp.now.IsMember(h) }),
		Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			return action.Change("keep the control plane's new manifest if it is healthy with it\n", func(ctx context.Context) error {
				out, err := h.Run(ctx, remote.Command{Script: previousScript, Args: []string{survey.PreviousManifests}})
				for _, file := range strings.Fields(string(out.Stdout)) {
					// Back on the old manifest, the run can go on: the file may have been mended.
					if err := sp.keepOrUndo(ctx, h, strings.TrimSuffix(file, ".yaml")); errors.Is(err, errUndone) {
						report.Warnf(ctx, "%v", err)
					} else if err != nil {
						return err
					}
				}
				return err
			}), nil
		}),
	}
}

var errUndone = errors.New("It is back on its old settings. Mend the file, then run the same command again.")

// keepOrUndo waits for a component, and puts its previous manifest back if it does not become healthy.
func (sp Pods) keepOrUndo(ctx context.Context, h *runtime.Host, name string) error {
	previous := manifest(survey.PreviousManifests, name)
	err := sp.restart(ctx, h, name, true)
	if err != nil {
		_, undoErr := h.Run(ctx, remote.Command{Script: placeScript + `place "$1" "$2"`, Args: []string{previous, manifest(Folder, name)}})
		if undoErr == nil {
			undoErr = sp.restart(ctx, h, name, false)
		}
		if undoErr != nil {
			return fmt.Errorf("%w\n  It did not return with its old settings either: %w", err, undoErr)
		}
		err = fmt.Errorf("%w\n  %w", err, errUndone)
	}
	_, rmErr := h.Run(ctx, remote.Command{Script: forgetScript, Args: []string{previous}})
	return errors.Join(err, rmErr)
}

var stateScript = prelude + sh.Read(scripts, "state")

// restart waits until a container that is newer than the manifest is healthy.
func (sp Pods) restart(ctx context.Context, h *runtime.Host, name string, impatient bool) error {
	wait := action.Wait{For: name + " to run with its new manifest", Timeout: 4 * time.Minute, Explain: Explain}
	nudge := name == "etcd"
	wait.Until = func(ctx context.Context, h *runtime.Host) error {
		out, err := h.Run(ctx, remote.Command{Script: stateScript, Args: []string{sp.spec.Socket(), name}})
		if err != nil {
			return err
		}
		state, log, crashing := strings.Cut(string(out.Stdout), "crashing\n")
		switch err = errors.New("it is not running"); {
		case nudge && !strings.Contains(state, "new"):
			nudge = false
			return cmp.Or(startEtcd(ctx, sp.spec, h), err)
		case strings.Contains(state, "old"):
			// An API server would use all of its grace period.
			_, stopErr := h.Run(ctx, Stop(sp.spec, name))
			return cmp.Or(stopErr, err)
		case state != "":
			err = sp.healthy(ctx, h, name)
		}
		if err != nil && crashing && impatient {
			return action.Permanent(fmt.Errorf("%s exits as it starts\n  | %s", name, strings.ReplaceAll(strings.TrimSpace(log), "\n", "\n  | ")))
		}
		return err
	}
	return action.Do(ctx, h, wait)
}

// startEtcd starts etcd and its API server as a boot would. Before the kubelet
// starts a changed static pod it tells that server, which without etcd hangs for half a minute.
func startEtcd(ctx context.Context, spec cluster.Spec, h *runtime.Host) error {
	_, err := h.Run(ctx, remote.Command{
		Script: withoutKubelet,
		Args:   StopLine(spec.Socket(), []string{"etcd", "kube-apiserver"}),
	})
	return err
}

func (sp Pods) healthy(ctx context.Context, h *runtime.Host, name string) (err error) {
	port, secure := map[string]uint16{"kube-controller-manager": 10257, "kube-scheduler": 10259}[name]
	switch {
	case name == "etcd":
		if err := sp.store.Healthy().Until(ctx, h); err != nil {
			return err
		}
		return sp.ready(ctx, h)
	case !secure:
		return sp.ready(ctx, h)
	}
	// The file may bind it to either.
	for _, address := range []netip.Addr{cluster.Loopback, h.InternalAddress} {
		if err = sp.api.On(h).Healthy(ctx, netip.AddrPortFrom(address, port)); err == nil {
			break
		}
	}
	return err
}

var forgetScript = sh.Read(scripts, "forget")

var previousScript = sh.Read(scripts, "previous")

var withoutKubelet = sh.Read(scripts, "without-kubelet")
