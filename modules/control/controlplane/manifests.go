package controlplane

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var scratchScript = sh.Read(scripts, "scratch")

// withConfig runs a script in an empty folder that has kubeadm's config as config.yaml, and returns what it printed.
func withConfig(ctx context.Context, h *runtime.Host, text []byte, script string, args ...string) ([]byte, error) {
	out, err := h.Run(ctx, remote.Command{Script: scratchScript + script, Args: args, Stdin: bytes.NewReader(text)})
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok {
		exit.Command = "kubeadm"
	}
	return out.Stdout, err
}

// Apply restarts those components of a control plane that the settings change, or whose manifests
// somebody else has. kubeadm's config on the host is written last, so it tells what is in effect.
func (cp Planes) Apply() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		text, err := kubeadmConfig(cp.want, h)
		if err != nil {
			return action.Plan{}, err
		}
		if stays, err := cp.staysAsAdopted(ctx, h, text); err != nil || stays {
			return action.Plan{}, err
		}
		stale, err := cp.staleFiles(ctx, h)
		if err != nil {
			return action.Plan{}, err
		}
		write, err := configFile(text).Plan(ctx, h)
		switch {
		case err != nil:
			return write, err
		case write.Apply == nil && cp.want.KeepsSettings():
			return action.Plan{}, nil
		case write.Apply == nil && stale.copies == nil:
			return cp.mendManifests(ctx, h, text)
		}
		// In a dry run the host may lack the kubeadm that could tell which parts those are.
		effect.Announce(ctx, effect.Restart("the control plane's changed parts"), h.Name)
		return action.Change(write.Diff+stale.diff, func(ctx context.Context) error {
			changed, _, err := cp.changedManifests(ctx, h, text, cp.pods.Names()...)
			if err == nil {
				changed, err = stale.with(ctx, h, cp.pods.Names(), changed)
			}
			if err == nil {
				err = cp.replace(ctx, h, changed)
			}
			if err == nil {
				err = action.Do(ctx, h, configFile(text))
			}
			if err != nil {
				return err
			}
			return cp.noteManifests(ctx, h, text)
		}), nil
	})
}

// Revive gives a control plane the manifests of the settings that were last in effect on it. It needs no API.
func (cp Planes) Revive() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		text, err := cluster.ReadFile(ctx, h, configPath)
		if err == nil && (text == nil || cp.want.Inherits(h)) {
			text, err = kubeadmConfig(cp.want, h)
		}
		if err != nil {
			return action.Plan{}, err
		}
		return cp.mendManifests(ctx, h, text)
	})
}

// manifestsMark holds one digest of kubeadm's config and of the manifests that it gave.
// While they match it, kubeadm need not be asked what it would write.
const manifestsMark = "control-plane/manifests"

func (cp Planes) manifestsDigest(ctx context.Context, h *runtime.Host, text []byte) (string, error) {
	args := []string{"sha256sum"}
	for _, name := range cp.pods.Names() {
		args = append(args, staticpod.Path(name))
	}
	// One that is absent has no line.
	out, err := h.Conn().Run(ctx, remote.Command{Args: args})
	return fmt.Sprintf("%x", sha256.Sum256(append(out.Stdout, text...))), err
}

func (cp Planes) noteManifests(ctx context.Context, h *runtime.Host, text []byte) error {
	digest, err := cp.manifestsDigest(ctx, h, text)
	if err != nil {
		return err
	}
	return h.Conn().SetMark(ctx, kube.Scope, manifestsMark, digest)
}

func (cp Planes) mendManifests(ctx context.Context, h *runtime.Host, text []byte) (action.Plan, error) {
	has, err := cp.manifestsDigest(ctx, h, text)
	if err != nil {
		return action.Plan{}, err
	}
	if noted, err := h.Conn().Mark(ctx, manifestsMark); err != nil || noted == has {
		return action.Plan{}, err
	}
	changed, diff, err := cp.changedManifests(ctx, h, text, cp.pods.Names()...)
	if err != nil {
		return action.Plan{}, err
	}
	var plan action.Plan
	if changed != nil {
		plan = action.Change(diff, func(ctx context.Context) error { return cp.replace(ctx, h, changed) })
	}
	for _, m := range changed {
		effect.Announce(ctx, effect.Restart(m.Name), h.Name)
	}
	plan.Deliver = func(ctx context.Context) error { return cp.noteManifests(ctx, h, text) }
	return plan, nil
}

// Etcd gives kubeadm's etcd on a control plane this run's image, and changes nothing else there.
func (cp Planes) Etcd() action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		image := cp.want.EtcdImage()
		manifest, err := cluster.ReadFile(ctx, h, staticpod.Path("etcd"))
		if err != nil || bytes.Contains(manifest, []byte("image: "+image+"\n")) {
			return action.Plan{}, err
		}
		text, err := kubeadmConfig(cp.want, h)
		effect.Announce(ctx, effect.Restart("etcd"), h.Name)
		return action.Change("restart etcd with "+image+"\n", func(ctx context.Context) error {
			changed, _, err := cp.changedManifests(ctx, h, text, "etcd")
			if err != nil {
				return err
			}
			return cp.replace(ctx, h, changed)
		}), err
	})
}

var generateScript = sh.Read(scripts, "generate")

// Generate returns the manifests that h's kubeadm would write for a config. etcd's name, if any, comes first.
func Generate(ctx context.Context, h *runtime.Host, text []byte, names ...string) ([][]byte, error) {
	out, err := withConfig(ctx, h, text, generateScript, names...)
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok && exit.Output.ExitCode == commandNotFound {
		err = fmt.Errorf("%w: the host lacks kubeadm", action.ErrNotYet)
	}
	if err != nil {
		return nil, err
	}
	return bytes.Split(out, []byte{0})[:len(names)], nil
}

// changedManifests has kubeadm make the components' manifests, and returns those that differ from the host's.
func (cp Planes) changedManifests(ctx context.Context, h *runtime.Host, text []byte, names ...string) (changed []staticpod.Manifest, diff string, err error) {
	generated, err := Generate(ctx, h, text, names...)
	if err != nil {
		return nil, "", err
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, staticpod.Path(name))
	}
	has, err := cluster.ReadFiles(ctx, h, paths...)
	if err != nil {
		return nil, "", err
	}
	for i, made := range generated {
		m := staticpod.Manifest{Name: names[i], Text: made}
		if differs := m.Diff(has[i]); differs != "" {
			changed, diff = append(changed, m), diff+differs
		}
	}
	return changed, diff, nil
}

const commandNotFound = 127

// replace takes etcd, then the API server, and then the others together: the
// kubelet takes 10 to 15 s to start a changed pod, and nothing waits for those.
func (cp Planes) replace(ctx context.Context, h *runtime.Host, changed []staticpod.Manifest) error {
	for len(changed) > 0 {
		n := len(changed)
		// Those that read one file must get it, and give it back, together.
		sharesFiles := slices.ContainsFunc(changed[1:], func(m staticpod.Manifest) bool { return m.Files != nil })
		if name := changed[0].Name; name == "etcd" || (name == "kube-apiserver" && !sharesFiles) {
			n = 1
		}
		if err := cp.pods.Replace(ctx, h, changed[:n]...); err != nil {
			return err
		}
		changed = changed[n:]
	}
	return nil
}
