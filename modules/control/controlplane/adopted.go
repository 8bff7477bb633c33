package controlplane

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// staysAsAdopted reports whether an inherited control plane has the manifests, and the file the
// settings, of the adoption. kk's own manifests differ a little, and are not worth a restart.
func (cp Planes) staysAsAdopted(ctx context.Context, h *runtime.Host, text []byte) (bool, error) {
	if !cp.want.Inherits(h) {
		return false, nil
	}
	has, err := cp.manifestsDigest(ctx, h, text)
	if err != nil {
		return false, err
	}
	noted, err := h.Conn().Mark(ctx, manifestsMark)
	return noted == has, err
}

// Adopt records that what runs on a node stands for the plan's settings.
func (cp Planes) Adopt(ctx context.Context, h *runtime.Host) error {
	digest, err := kubeletDigest(cp.want, h.Runtime())
	if err == nil {
		err = kubelet.NoteSettings(ctx, h, digest)
	}
	if err != nil || !h.Has(config.RoleControlPlane) || !cp.want.Inherits(h) {
		return err
	}
	text, err := kubeadmConfig(cp.want, h)
	if err != nil {
		return err
	}
	return cp.noteManifests(ctx, h, text)
}

// AdoptSettings notes that kubeadm's ConfigMaps stand for the plan's settings, and changes none of them.
func (cp Planes) AdoptSettings(_ context.Context, h *runtime.Host) (action.Plan, error) {
	live := cp.want.Live
	wanted, err := SharedSettings(cp.want, h.Runtime())
	if err != nil || cp.want.KeepsSettings() || live.Applied == wanted {
		return action.Plan{}, err
	}
	n := note{Applied: wanted, Stored: survey.Settings{Cluster: live.ClusterConfiguration, Kubelet: live.KubeletConfiguration, Proxy: live.ProxyConfiguration}}
	return action.Change("note the settings in the ConfigMap kube-system/kubekeel\n", func(ctx context.Context) error { return cp.writeNote(ctx, h, n) }), nil
}
