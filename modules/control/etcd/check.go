package etcd

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Check refuses a file that does not fit the etcd that the hosts have.
func Check(s *cluster.State) pipeline.Module {
	return pipeline.Module{
		Name:     "etcd-check",
		Required: true,
		Tasks: []task.Task{cluster.Decide("fit", "Check the file against etcd", func(_ context.Context, rt *runtime.Runtime) error {
			var errs []error
			for _, h := range rt.Hosts() {
				errs = append(errs, fits(s, h.Host, s.Host(h)))
			}
			return errors.Join(append(errs, hasService(s, rt), readable(s), standardPorts(s))...)
		})},
	}
}

const putBack = "Put the old value back in the file."

func fits(s *cluster.State, h config.Host, found cluster.Host) error {
	service := s.Etcd.Type == config.EtcdKubeKey && h.Has(config.RoleEtcd)
	stacked := s.Etcd.Type == config.EtcdKubeadm && h.Has(config.RoleControlPlane)
	switch has := found.Etcd; {
	case !has.Settings && has.Data && (service || stacked && !found.RanKubeadm) && !s.Leaves(h.Name):
		return refusal.New("Move it away, or set etcd.dataDir to another folder.", "%s has the data of an etcd that kk did not start, in %s", h.Name, s.Etcd.DataDir)
	case !has.Settings:
		return nil
	case s.Etcd.Type != config.EtcdKubeKey:
		return refusal.Input(putBack, "etcd.type cannot change: %s runs the type kubekey, and the file says %s", h.Name, s.Etcd.Type)
	case !service:
		return refusal.Input("List it under roleGroups.etcd again. To take it out of etcd, run kk delete node, and then add it with its other roles.",
			"%s cannot lose the role etcd in place", h.Name)
	}
	for _, setting := range []struct{ name, has, wanted string }{
		{"etcd.dataDir", found.Etcd.DataDir, s.Etcd.DataDir},
		{"etcd.port or the host's address", found.Etcd.ClientURL, ClientURL(s, h)},
		{"etcd.peerPort", found.Etcd.PeerURL, PeerURL(s, h)},
	} {
		if setting.has != setting.wanted {
			return refusal.Input(putBack, "%s cannot change in place: %s has %s, and the file says %s", setting.name, h.Name, setting.has, setting.wanted)
		}
	}
	return nil
}

// hasService keeps a live cluster from being pointed at a new, empty etcd.
func hasService(s *cluster.State, rt *runtime.Runtime) error {
	if s.Live == nil || s.Etcd.Type != config.EtcdKubeKey ||
		slices.ContainsFunc(rt.Role(config.RoleEtcd), func(h *runtime.Host) bool { return s.Host(h).Etcd.Data }) {
		return nil
	}
	return refusal.New("List the cluster's members under roleGroups.etcd or, if its etcd is your own, keep etcd.type: external.",
		"no etcd host that answers has the cluster's data")
}

func standardPorts(s *cluster.State) error {
	if e := s.Etcd; e.Type == config.EtcdKubeadm && (e.Port != 2379 || e.PeerPort != 2380) {
		return refusal.Input("Leave etcd.port and etcd.peerPort out, or set etcd.type: kubekey.", "kubeadm runs etcd on the ports 2379 and 2380 only")
	}
	return nil
}

func readable(s *cluster.State) error {
	if s.Etcd.Type != config.EtcdExternal {
		return nil
	}
	for _, file := range externalFiles(s) {
		if _, err := file.Source(); err != nil {
			return refusal.Input("Give paths on this machine under etcd.external.", "cannot read the external etcd's certificates: %v", err)
		}
	}
	return nil
}

// refuseUsed keeps kubeadm init, with new keys, off the objects of an earlier cluster.
func refuseUsed(ctx context.Context, s *cluster.State, seed *runtime.Host) error {
	if host := s.Host(seed); s.Restores || host.Phase == cluster.Initializing && host.CA != "" {
		return nil // what is there is the backup's, or from the attempt that this one continues
	}
	prefix := "/registry"
	for _, arg := range s.Kubernetes.APIServerArgs {
		if arg.Name == "etcd-prefix" {
			prefix = path.Join("/", arg.Value)
		}
	}
	via, remedy := seed, "Delete the keys with etcdctl del --prefix "+prefix+"/, or give this cluster its own with etcd-prefix in kubernetes.apiserverArgs."
	if s.Etcd.Type == config.EtcdKubeKey {
		via, remedy = seed.Runtime().Role(config.RoleEtcd)[0], "Bring the cluster back with kk etcd restore, or start again with kk delete cluster."
	}
	key, err := Ctl(ctx, s, via, "get", "--keys-only", path.Join(prefix, "namespaces/kube-system"))
	if err != nil || len(bytes.TrimSpace(key)) == 0 {
		return err
	}
	return refusal.New(remedy, "etcd holds the objects of a cluster that has no control plane left; kk will not start a second cluster")
}
