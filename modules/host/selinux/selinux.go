// Package selinux gives what kk installs the labels under which a cluster runs with SELinux enforcing.
package selinux

import (
	"cmp"
	"context"
	"embed"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

//go:embed sh
var scripts embed.FS

var labelsScript = sh.Read(scripts, "labels")

// Folders makes those that would otherwise take their parents' labels. One
// that the file has moved gets what the policy has for its usual place.
func Folders(spec cluster.Spec) action.Action {
	const runtimeData, kubeletData = "/var/lib/containerd", "/var/lib/kubelet"
	folders := []string{cmp.Or(spec.Registry.ContainerdDataDir, runtimeData), runtimeData, cmp.Or(spec.Kubernetes.KubeletDataDir, kubeletData), kubeletData}
	// A confined kubelet could not make /etc/ssl/certs, which the control plane mounts.
	for _, folder := range []string{"/etc/kubernetes", "/etc/ssl/certs", "/etc/cni", "/var/lib/cni", "/var/log/pods", "/var/log/containers"} {
		folders = append(folders, folder, folder)
	}
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if spec.EtcdKind().AsPods() && spec.RunsEtcd(h.Host) {
			return label("dir", slices.Concat(folders, []string{spec.Etcd.DataDir, "/var/lib/etcd"})).Plan(ctx, h)
		}
		return label("dir", folders).Plan(ctx, h)
	})
}

// Programs labels each as a package's would be: Debian's policy knows them only in /usr/bin.
func Programs(paths ...string) action.Action {
	var pairs []string
	for _, program := range paths {
		pairs = append(pairs, program, "/usr/bin/"+path.Base(program))
	}
	return label("file", pairs)
}

func label(kind string, pairs []string) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		wrong, err := h.Run(ctx, remote.Command{Script: labelsScript, Args: append([]string{"look", kind}, pairs...)})
		if err != nil || strings.TrimSpace(string(wrong.Stdout)) == "" {
			return action.Plan{}, err
		}
		return action.Change(string(wrong.Stdout), func(ctx context.Context) error {
			_, err := h.Run(ctx, remote.Command{Script: labelsScript, Args: append([]string{"change", kind}, pairs...)})
			return err
		}), nil
	})
}

// Patches have kubeadm run its pods as spc_t. No policy lets an ordinary container read
// /etc/kubernetes, and to label the keys for containers would open them to all of those.
func Patches() action.Copies {
	const patch = "spec: {securityContext: {seLinuxOptions: {type: spc_t}}}\n"
	var files action.Copies
	for _, pod := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		files = append(files, action.Copy{Source: action.Bytes([]byte(patch)), Dest: cluster.SELinuxPatches + "/" + pod + ".yaml", Mode: 0o600, Scope: kube.Scope})
	}
	return files
}
