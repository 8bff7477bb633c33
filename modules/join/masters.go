package join

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/etcd"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/staticpod"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// sharedKeys are what all control planes have in common. kubeadm derives the rest.
func sharedKeys(s *cluster.State) []string {
	names := []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"}
	if s.Etcd.Type == config.EtcdKubeadm {
		names = append(names, "etcd/ca.crt", "etcd/ca.key")
	}
	for i, name := range names {
		names[i] = "/etc/kubernetes/pki/" + name
	}
	return names
}

// clearScript takes etcd's data folder, if kubeadm runs etcd, and a command that
// stops the static pods. kubeadm keeps the keys that it finds, whole or not.
const clearScript = `data=$1; shift
systemctl stop kubelet || exit
for pod in etcd kube-apiserver kube-controller-manager kube-scheduler kube-vip; do rm -f "/etc/kubernetes/manifests/$pod.yaml"; done
"$@" || exit
cd /etc/kubernetes 2>/dev/null && rm -rf pki admin.conf controller-manager.conf scheduler.conf
[ -z "$data" ] || rm -rf --one-file-system "$data/member"`

// removeMember makes way for a host that was reinstalled, or whose join was cut
// off. All such go before any joins: etcd takes no new member while one is down.
func removeMember(s *cluster.State) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if s.Etcd.Type != config.EtcdKubeadm || s.Live == nil {
			return action.Plan{}, nil
		}
		return etcd.PlanRemoval(ctx, s, h.Runtime(), h.Host)
	})
}

// prepareMaster clears what an earlier attempt left, and hands over the keys.
// They go through kk and not through a Secret, so nothing can expire or linger.
func prepareMaster(ctx context.Context, s *cluster.State, h, master *runtime.Host) error {
	var data string
	if s.Etcd.Type == config.EtcdKubeadm {
		data = s.Etcd.DataDir
		members, _, err := etcd.Read(ctx, s, h.Runtime())
		if err == nil {
			err = members.CanAdd()
		}
		if err != nil {
			return err
		}
		if members.Of(s, h.Host) != nil {
			return action.Permanent(fmt.Errorf("etcd still has a member for %s\n  Run the same command again, and skip no task of the joins.", h.Name))
		}
	}
	stop := staticpod.StopLine(s.Socket(), append([]string{"etcd"}, staticpod.Clients...))
	if _, err := h.Run(ctx, remote.Command{Script: clearScript, Args: append([]string{data}, stop...)}); err != nil {
		return err
	}
	paths := sharedKeys(s)
	texts, err := cluster.ReadFiles(ctx, master, paths...)
	if err != nil {
		return err
	}
	var keys action.Copies
	for i, path := range paths {
		if len(texts[i]) == 0 {
			return action.Permanent(fmt.Errorf("%s lacks %s, which a new control plane needs\n  Put it back from another control plane or a backup.", master.Name, path))
		}
		keys = append(keys, action.Copy{Source: action.Bytes(texts[i]), Dest: path, Mode: 0o600, Scope: kube.Scope, Secret: true})
		if strings.HasSuffix(path, ".crt") {
			keys[i].Mode = 0o644
		}
	}
	return action.Do(ctx, h, keys)
}
