package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// made are files in /etc/kubernetes that a phase of kubeadm init makes from the shared keys.
type made struct {
	phase string
	files []string
}

func keyPair(phase, name string) made {
	return made{"certs " + phase, []string{"pki/" + name + ".crt", "pki/" + name + ".key"}}
}

func madeFiles(spec cluster.Spec) []made {
	all := []made{
		keyPair("apiserver", "apiserver"), keyPair("apiserver-kubelet-client", "apiserver-kubelet-client"), keyPair("front-proxy-client", "front-proxy-client"),
		{"kubeconfig admin", []string{"admin.conf"}}, {"kubeconfig controller-manager", []string{"controller-manager.conf"}}, {"kubeconfig scheduler", []string{"scheduler.conf"}},
	}
	if spec.EtcdKind().AsPods() {
		all = append(all, keyPair("etcd-server", "etcd/server"), keyPair("etcd-peer", "etcd/peer"),
			keyPair("etcd-healthcheck-client", "etcd/healthcheck-client"), keyPair("apiserver-etcd-client", "apiserver-etcd-client"))
	}
	return all
}

// SharedKeys returns the paths of the files that all control planes have in common.
func SharedKeys(spec cluster.Spec, h config.Host) (paths []string) {
	for _, name := range pki.Shared {
		paths = append(paths, pki.Dir+name)
	}
	if kind := spec.EtcdKind(); kind.AsPods() {
		paths = append(paths, kind.Files(h).CA, kind.Files(h).CAKey)
	}
	return paths
}

var remakeScript = sh.Read(scripts, "remake")

// mendKeys brings back the keys and kubeconfigs that a control plane has lost. It needs no API.
func (cp Planes) mendKeys(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	shared, all := SharedKeys(cp.want.Spec, h.Host), madeFiles(cp.want.Spec)
	if cp.want.HasOwnKeys() {
		shared = append(shared, cluster.EncryptionPath)
	}
	paths := slices.Clone(shared)
	for _, m := range all {
		paths = append(paths, m.files...)
	}
	out, err := h.Run(ctx, remote.Command{Script: `cd /etc/kubernetes && for file; do [ -s "$file" ] || echo "$file"; done`, Args: paths})
	lost := strings.Fields(string(out.Stdout))
	if err != nil || len(lost) == 0 {
		return action.Plan{}, err
	}
	isKept := func(path string) bool { return !slices.Contains(lost, path) }
	copies, err := cp.keysFromOthers(ctx, h, slices.DeleteFunc(shared, isKept))
	if err != nil {
		return action.Plan{}, err
	}
	var diff strings.Builder
	for _, c := range copies {
		fmt.Fprintf(&diff, "%s: copy it from another control plane\n", c.Dest)
	}
	args := []string{configPath}
	for _, m := range all {
		if len(slices.DeleteFunc(slices.Clone(m.files), isKept)) > 0 {
			fmt.Fprintf(&diff, "/etc/kubernetes/%s: make it anew\n", m.files[0])
			args = append(args, m.phase, strings.Join(m.files, " "))
		}
	}
	if diff.Len() == 0 {
		return action.Plan{}, nil
	}
	return action.Change(diff.String(), func(ctx context.Context) error {
		// The config that the earlier tool has left may be only that of a join.
		if cp.want.Inherits(h) {
			text, err := kubeadmConfig(cp.want, h)
			if err != nil {
				return err
			}
			copies = append(copies, configFile(text))
		}
		if err := action.Do(ctx, h, copies); err != nil {
			return err
		}
		if _, err := h.Run(ctx, remote.Command{Script: remakeScript, Args: args}); err != nil {
			return err
		}
		return kubeadm.Flush(ctx, h)
	}), nil
}

// keysFromOthers never leaves a lost key to kubeadm, which would make another CA.
func (cp Planes) keysFromOthers(ctx context.Context, h *runtime.Host, paths []string) (copies action.Copies, err error) {
	for _, path := range paths {
		var text []byte
		for _, other := range h.Runtime().Role(config.RoleControlPlane) {
			if other != h && cp.want.InService(other) && text == nil && err == nil {
				text, err = cluster.ReadFile(ctx, other, path)
			}
		}
		switch {
		case err != nil:
			return nil, err
		case text != nil:
			copies = append(copies, action.Copy{Source: action.Bytes(text), Dest: path, Mode: pki.Mode(path), Scope: kube.Scope, Secret: true})
		case strings.HasSuffix(path, "/ca.key") || strings.HasSuffix(path, "-ca.key"):
			// Some sites keep the keys of their CAs elsewhere.
			report.Debugf(ctx, "no control plane has %s", path)
		default:
			return nil, refusal.New("Put it back from a backup, or bring the cluster back with kk etcd restore.", "%s has lost %s, and no other control plane that answers has it", h.Name, path)
		}
	}
	return copies, nil
}
