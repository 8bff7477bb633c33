package etcd

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Check refuses a file that does not fit the etcd that the hosts have.
func Check(want plan.Cluster) pipeline.Module {
	return pipeline.Module{
		Name:     "etcd-check",
		Required: true,
		Tasks: []task.Task{cluster.Decide("fit", "Check the file against etcd", func(context.Context, *runtime.Runtime) error {
			var errs []error
			for _, h := range want.Hosts {
				errs = append(errs, fits(want, h, want.Found.Host(h.Name)))
			}
			return errors.Join(append(errs, hasService(want), want.EtcdKind().Check())...)
		})},
	}
}

const putBack = "Put the old value back in the file."

func fits(want plan.Cluster, h config.Host, found survey.Host) error {
	kind, has := want.EtcdKind(), found.Etcd
	kubeadmsData := kind.AsPods() && found.RanKubeadm
	// A member may have lost its settings.
	listed := want.Live != nil && slices.Contains(want.Live.EtcdEndpoints, want.EtcdClientURL(h))
	ownData := kind.AsService() && want.Found.IsMember(h.Name) && (listed || want.Mends)
	strangersData := has.Data && !has.Settings && !kubeadmsData && !ownData
	switch {
	case strangersData && want.RunsEtcd(h) && !want.Leaves(h.Name):
		return refusal.New("Move it away, or set etcd.dataDir to another folder.", "%s has the data of an etcd that kk did not start, in %s", h.Name, want.Etcd.DataDir)
	case !has.Settings:
		return nil
	case !want.EtcdKind().AsService():
		return refusal.Input(putBack, "etcd.type cannot change: %s runs the type kubekey, and the file says %s", h.Name, want.Etcd.Type)
	case !want.RunsEtcd(h):
		return refusal.Input("List it under roleGroups.etcd again. To take it out of etcd, run kk delete node, and then add it with its other roles.",
			"%s cannot lose the role etcd in place", h.Name)
	}
	for _, setting := range []struct{ name, has, wanted string }{
		{"etcd.dataDir", found.Etcd.DataDir, cmp.Or(cluster.EtcdFlag(want.Etcd, "data-dir"), want.Etcd.DataDir)},
		{"etcd.port or the host's address", found.Etcd.ClientURL, want.EtcdClientURL(h)},
		{"wal-dir in etcd.extraArgs", found.Etcd.WALDir, cluster.EtcdFlag(want.Etcd, "wal-dir")},
		{"etcd.peerPort", found.Etcd.PeerURL, want.EtcdPeerURL(h)},
	} {
		if setting.has != setting.wanted {
			return refusal.Input(putBack, "%s cannot change in place: %s has %s, and the file says %s", setting.name, h.Name, cmp.Or(setting.has, "none"), cmp.Or(setting.wanted, "none"))
		}
	}
	return nil
}

// hasService keeps a live cluster from being pointed at a new, empty etcd.
func hasService(want plan.Cluster) error {
	hasData := func(h config.Host) bool { return want.Found.Host(h.Name).Etcd.Data }
	if want.Live == nil || !want.EtcdKind().AsService() || slices.ContainsFunc(want.HostsWith(config.RoleEtcd), hasData) {
		return nil
	}
	return refusal.New("List the cluster's members under roleGroups.etcd or, if its etcd is your own, keep etcd.type: external.",
		"no etcd host that answers has the cluster's data")
}

// refuseUsed keeps kubeadm init, with new keys, off the objects of an earlier cluster.
func (e Store) refuseUsed(ctx context.Context, seed *runtime.Host) error {
	if e.want.Seed.OwnsData {
		return nil
	}
	prefix := "/registry"
	for _, arg := range e.want.Kubernetes.APIServerArgs {
		if arg.Name == "etcd-prefix" {
			prefix = path.Join("/", arg.Value)
		}
	}
	via, remedy := seed, "Delete the keys with etcdctl del --prefix "+prefix+"/, or give this cluster its own with etcd-prefix in kubernetes.apiserverArgs."
	if e.want.EtcdKind().AsService() {
		via, remedy = seed.Runtime().Role(config.RoleEtcd)[0], "Bring the cluster back with kk etcd restore, or start again with kk delete cluster."
	}
	used, err := e.admin.Has(ctx, via, path.Join(prefix, "namespaces/kube-system"))
	if err != nil || !used {
		return err
	}
	return refusal.New(remedy, "etcd holds the objects of a cluster that has no control plane left; kk will not start a second cluster")
}
