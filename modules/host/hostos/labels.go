package hostos

import (
	"cmp"
	"context"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var labelsScript = sh.Read(scripts, "labels")

// labels makes the folders that would otherwise take their parents' labels. One
// that the file has moved gets what the policy has for its usual place.
func labels(spec cluster.Spec) action.Action {
	const runtimeData, kubeletData = "/var/lib/containerd", "/var/lib/kubelet"
	folders := []string{cmp.Or(spec.Registry.ContainerdDataDir, runtimeData), runtimeData, cmp.Or(spec.Kubernetes.KubeletDataDir, kubeletData), kubeletData}
	for _, folder := range []string{"/etc/kubernetes", "/etc/cni", "/var/lib/cni", "/var/log/pods", "/var/log/containers"} {
		folders = append(folders, folder, folder)
	}
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		wrong, err := h.Run(ctx, remote.Command{Script: labelsScript, Args: append([]string{"look"}, folders...)})
		if err != nil || strings.TrimSpace(string(wrong.Stdout)) == "" {
			return action.Plan{}, err
		}
		return action.Change(string(wrong.Stdout), func(ctx context.Context) error {
			_, err := h.Run(ctx, remote.Command{Script: labelsScript, Args: append([]string{"change"}, folders...)})
			return err
		}), nil
	})
}

// patches have kubeadm run its pods as spc_t. No policy lets an ordinary container read
// /etc/kubernetes, and to label the keys for containers would open them to all of those.
func patches() action.Copies {
	const patch = "spec: {securityContext: {seLinuxOptions: {type: spc_t}}}\n"
	var files action.Copies
	for _, pod := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		files = append(files, action.Copy{Source: action.Bytes([]byte(patch)), Dest: cluster.SELinuxPatches + "/" + pod + ".yaml", Mode: 0o600, Scope: kube.Scope})
	}
	return files
}
