package kubelet

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// settingsMark holds the digest of the cluster's settings that the kubelet runs with.
const settingsMark = "kubelet/settings"

// NoteSettings records that kubeadm has given the kubelet the settings with this digest.
func NoteSettings(ctx context.Context, h *runtime.Host, digest string) error {
	return h.Conn().SetMark(ctx, kube.Scope, settingsMark, digest)
}

// previousPath holds the configuration that worked, until the next one does.
const previousPath = ConfigPath + ".previous"

// keep saves the kubelet's configuration, unless an earlier one still waits for its successor to work.
func keep(ctx context.Context, h *runtime.Host) error {
	_, err := h.Run(ctx, remote.Command{Script: sh.Keep, Args: []string{ConfigPath, previousPath}})
	return err
}

// rewrite restarts the kubelet with the configuration that the cluster stores.
func rewrite(ctx context.Context, h *runtime.Host) error {
	if err := keep(ctx, h); err != nil {
		return err
	}
	if _, err := h.Run(ctx, remote.Command{Args: []string{"kubeadm", "upgrade", "node", "phase", "kubelet-config"}}); err != nil {
		return err
	}
	if err := kubeadm.Flush(ctx, h); err != nil {
		return err
	}
	if _, err := h.Run(ctx, remote.Command{Args: []string{"systemctl", "restart", "kubelet"}}); err != nil {
		return err
	}
	return action.Do(ctx, h, action.Wait{For: "the kubelet to start", Timeout: time.Minute, Until: started, Explain: Journal})
}

// Refresh gives the kubelet the settings that the cluster stores, unless it has
// those with this digest. If it cannot run with them, it gets its old ones back.
func Refresh(digest string) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if has, err := h.Conn().Mark(ctx, settingsMark); err != nil || has == digest {
			return action.Plan{}, err
		}
		effect.Announce(ctx, effect.Restart("kubelet"), h.Name)
		return action.Change("restart the kubelet with the cluster's settings\n", func(ctx context.Context) error {
			if err := NoteSettings(ctx, h, "changing"); err != nil {
				return err
			}
			if err := rewrite(ctx, h); err != nil {
				if _, undoErr := h.Run(ctx, remote.Command{Script: `mv "$2" "$1" && systemctl restart kubelet`, Args: []string{ConfigPath, previousPath}}); undoErr != nil {
					return err
				}
				return fmt.Errorf("%w\n  The kubelet is back on its old settings. Mend the file, then run the same command again.", err)
			}
			if _, err := h.Run(ctx, remote.Command{Args: []string{"rm", "-f", previousPath}}); err != nil {
				return err
			}
			return NoteSettings(ctx, h, digest)
		}), nil
	})
}

var startedScript = sh.Read(scripts, "started")

func started(ctx context.Context, h *runtime.Host) error {
	out, err := h.Run(ctx, remote.Command{Script: startedScript})
	switch state := strings.TrimSpace(string(out.Stdout)); {
	case err != nil, state == "listens":
		return err
	case state == "exits":
		return action.Permanent(fmt.Errorf("the kubelet exits as it starts\n%s", strings.TrimRight(Journal(ctx, h), "\n")))
	}
	return errors.New("it does not listen yet")
}
