// Package reset takes Kubernetes off hosts: what kk put there, and nothing else.
package reset

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/endpoint"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/services/network"
	"github.com/kubekeel/kubekeel/modules/services/storage"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
)

// Module resets those of the hosts that kk has claimed. Their record goes last,
// so an interrupted run can be repeated.
func Module(want plan.Cluster, now *progress.Hosts, hosts task.Selector) pipeline.Module {
	claimed := hosts.Where(func(h *runtime.Host) bool { return want.Found.Host(h.Name).Phase != "" })
	// Until kubeadm has run, whatever is in its folders is someone else's.
	used := claimed.Where(func(h *runtime.Host) bool { return want.Found.Host(h.Name).RanKubeadm })
	return pipeline.Module{
		Name: "reset",
		Tasks: slices.Concat(
			[]task.Task{
				task.RemoteTask{Name: "record", Desc: "Record that the hosts are being reset", Hosts: claimed, Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
					effect.Announce(ctx, effect.Wipe, h.Name)
					return now.Release().Plan(ctx, h)
				})},
				task.RemoteTask{Name: "kubelet", Desc: "Stop the kubelet", Hosts: claimed, Action: action.Service{Name: "kubelet", State: action.Stopped, Enabled: new(false)}},
				task.RemoteTask{Name: "kubeadm", Desc: "Remove the pods and the node's state", Hosts: used, Action: kubeadmReset(want.Spec), Attempts: 2},
				storage.Kept(want, used),
				certs.RemoveTimer(claimed),
				cis.RemoveTimer(claimed),
				endpoint.DropAddress(want.Spec, used),
			},
			etcd.Remove(want, claimed),
			network.Remove(want.Network, used),
			hostos.Undo(claimed),
			[]task.Task{
				task.RemoteTask{Name: "folders", Desc: "Remove kubeadm's folders", Hosts: used, Action: action.Command{Script: removeFolders, Args: []string{kube.CacheDir}}},
				task.RemoteTask{Name: "copies", Desc: "Remove what an interrupted restart has kept", Hosts: claimed, Action: action.Func(removeCopies)},
				task.RemoteTask{Name: "files", Desc: "Remove kk's files", Hosts: claimed, Action: action.Uninstall{Scope: kube.Scope}},
				task.RemoteTask{Name: "tidy", Desc: "Make systemd forget the units", Hosts: claimed, Action: action.Command{Script: tidy}},
			},
		),
	}
}

// Runtime removes containerd and its data, where kk installed it.
func Runtime(all bool) pipeline.Module {
	return pipeline.Module{Name: "containerd", Tasks: containerd.Remove(cluster.Nodes.Where(func(*runtime.Host) bool { return all }))}
}

var resetScript = sh.Read(scripts, "reset")

func kubeadmReset(spec cluster.Spec) action.Command {
	// The note outlives the manifest, should the run be cut off between the two.
	return action.Command{Script: resetScript, Args: []string{spec.Kubernetes.ContainerRuntimeEndpoint, "/etc/kubernetes/etcd-data-dir"}}
}

func removeCopies(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	paths := []string{survey.PreviousHosts}
	for _, f := range slices.Concat(kubelet.Files, kubelet.Programs, containerd.Files, containerd.Programs, etcd.Files) {
		paths = append(paths, f.Previous)
	}
	return action.Command{Script: `rm -f "$@"`, Unless: `for file; do [ ! -e "$file" ] || exit; done`, Args: paths}.Plan(ctx, h)
}

var removeFolders = sh.Read(scripts, "remove-folders")

// tidy leaves /etc/cni/net.d, since containerd exits when that goes.
const tidy = `rmdir /etc/kubernetes 2>/dev/null; systemctl daemon-reload`

// Kubeconfig removes the workstation's kubeconfig, whose keys open nothing any more.
func Kubeconfig(want plan.Cluster) pipeline.Module {
	path := controlplane.KubeconfigPath(want)
	return pipeline.Module{
		Name: "kubeconfig",
		Tasks: []task.Task{
			task.LocalTask{Name: "remove", Desc: "Remove the kubeconfig", Plan: func(context.Context, *runtime.Runtime) (action.Plan, error) {
				if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
					return action.Plan{}, nil
				}
				return action.Change("remove "+path+"\n", func(context.Context) error { return os.Remove(path) }), nil
			}},
		},
	}
}
