package kubelet

import (
	"context"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

const (
	// settingsMark holds the digest of the cluster's settings that the kubelet runs with.
	settingsMark = "kubelet/settings"
	// configMark holds that digest and, below it, what kubeadm made of those settings on this
	// host. With it, an edit of the file can be seen and mended without the API.
	configMark = "kubelet/config"
	// restartMark is the first release's, for a restart that it owed.
	restartMark = "kubelet/restart"
)

// NoteSettings records that kubeadm has given the kubelet the settings with this digest.
func NoteSettings(ctx context.Context, h *runtime.Host, digest string) error {
	text, err := cluster.ReadFile(ctx, h, ConfigPath)
	if err != nil {
		return err
	}
	if err := h.Conn().SetMark(ctx, kube.Scope, configMark, digest+"\n"+string(text)); err != nil {
		return err
	}
	return h.Conn().SetMark(ctx, kube.Scope, settingsMark, digest)
}

// noted returns what [NoteSettings] has. The text is empty if it is not known, or out of date.
func noted(ctx context.Context, h *runtime.Host) (digest, text string, err error) {
	if digest, err = h.Conn().Mark(ctx, settingsMark); err != nil {
		return "", "", err
	}
	both, err := h.Conn().Mark(ctx, configMark)
	if of, text, _ := strings.Cut(both, "\n"); of == digest {
		return digest, text, err
	}
	return digest, "", err
}

func mendConfig(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	_, text, err := noted(ctx, h)
	if err != nil || text == "" {
		return action.Plan{}, err
	}
	return action.Edit{Path: ConfigPath, Change: func(string) (string, error) { return text, nil }}.Plan(ctx, h)
}

// Refresh gives the kubelet the settings that the cluster stores, unless it has those with this digest.
func (k Kubelets) Refresh(digest string) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		has, text, err := noted(ctx, h)
		if err != nil || (has == digest && text != "") {
			return action.Plan{}, err
		}
		note := func(ctx context.Context) error { return NoteSettings(ctx, h, digest) }
		diff := "restart the kubelet with the cluster's settings\n"
		if has == digest {
			if diff, err = k.editsOn(ctx, h); err != nil || diff == "" {
				return action.Plan{Deliver: note}, err
			}
		}
		plan := k.restartWith(ctx, h, action.Change(diff, func(ctx context.Context) error {
			if _, err := h.Run(ctx, remote.Command{Args: []string{"kubeadm", "upgrade", "node", "phase", "kubelet-config"}}); err != nil {
				return err
			}
			return kubeadm.Flush(ctx, h)
		}))
		plan.Deliver = note
		return plan, nil
	})
}

// editsOn compares a configuration of which there is no note, as on a host of the first release's, with the cluster's.
func (k Kubelets) editsOn(ctx context.Context, h *runtime.Host) (diff string, err error) {
	text, err := cluster.ReadFile(ctx, h, ConfigPath)
	if err != nil || k.want.Live == nil {
		return "", err
	}
	var own struct {
		Resolvers string `yaml:"resolvConf"`
	}
	if yaml.Unmarshal(text, &own) == nil && strings.HasPrefix(own.Resolvers, "/") {
		found, err := h.Conn().Stat(ctx, remote.Query{Path: own.Resolvers})
		if err != nil {
			return "", err
		}
		if !found[0].Exists {
			return ConfigPath + ": leave out resolvConf, since the host has no " + own.Resolvers + "\n", nil
		}
	}
	shared := func(text string) string {
		return kube.Without(text, "clusterDNS", "resolvConf", "containerRuntimeEndpoint")
	}
	return action.Diff(ConfigPath, shared(string(text)), shared(k.want.Live.KubeletConfiguration)), nil
}

// Reconfigure edits the kubelet's configuration, and restarts it.
func (k Kubelets) Reconfigure(change func(text string) (string, error)) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		edit, err := action.Edit{Path: ConfigPath, Change: func(text string) (string, error) {
			if text == "" {
				return "", action.ErrNotYet
			}
			return change(text)
		}}.Plan(ctx, h)
		if err != nil {
			return edit, err
		}
		owed, err := h.Conn().Mark(ctx, restartMark)
		if err != nil || (edit.Apply == nil && owed == "") {
			return action.Plan{}, err
		}
		plan := k.restartWith(ctx, h, edit, action.Change("", func(ctx context.Context) error { return h.Conn().SetMark(ctx, kube.Scope, restartMark, "") }))
		plan.Deliver = func(ctx context.Context) error {
			digest, text, err := noted(ctx, h)
			if err != nil || text == "" {
				return err
			}
			return NoteSettings(ctx, h, digest)
		}
		return plan, nil
	})
}
