package adoption

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Unrecorded returns the hosts that are part of some cluster, and have no record of kk's.
func Unrecorded(rt *runtime.Runtime, found survey.Found) []*runtime.Host {
	return slices.DeleteFunc(rt.Hosts(), func(h *runtime.Host) bool {
		return found.Standing(h.Name) != survey.Other || found.Host(h.Name).Phase != ""
	})
}

// oldestMinor is the first whose kubeadm reads the config that kk writes.
const oldestMinor = 31

// RefuseKinds refuses what kk cannot take. It needs no API, which such a cluster may not have where kk looks.
func RefuseKinds(want plan.Cluster) error {
	for _, h := range want.Hosts {
		found := want.Found.Host(h.Name)
		if !found.Seen && want.Joins(h) {
			return refusal.New("Bring it back, or remove its node with kubectl delete node and take it out of the file.", "%s did not answer, and kk adopts a cluster whole", h.Name)
		}
		for _, sign := range found.Kubernetes {
			if !strings.HasPrefix(sign, "/etc/") {
				return refusal.New("Build a cluster with kk on other hosts, and move the workloads there.", "%s runs %s, and kk takes over only what kubeadm has built", h.Name, path.Base(sign))
			}
		}
	}
	return nil
}

// RefuseUnfit refuses hosts that kk could not upgrade.
func (e Evidence) RefuseUnfit() error {
	var errs []error
	var release string
	for _, h := range e.nodes() {
		api := tagOf(h.Pod(apiServer).Image)
		if has, err := cluster.Release(cmp.Or(h.Kubelet, api)); err == nil && has.Minor() < oldestMinor {
			return refusal.New("Upgrade it to v1.31 or later with the tool that built it; KubeKey v3 goes as far as v1.33. Then run the same command again.",
				"%s runs Kubernetes %s, and kk begins at v1.%d", h.Name, has, oldestMinor)
		}
		if release = cmp.Or(release, api); api != "" && api != release {
			errs = append(errs, refusal.New("Finish that upgrade with the tool that began it.", "the API server on %s is %s, and another is %s", h.Name, api, release))
		}
		// kk's containerd takes the place of the one that Docker uses, so that must be a service of its own.
		if endpoint := h.runtimeEndpoint(); endpoint != "" && !strings.Contains(endpoint, "containerd") && (!h.Found.Docker || h.Containerd == "") {
			return refusal.New("Move its nodes to containerd first, one drained node at a time. Then run the same command again.",
				"the kubelet of %s runs its pods through %s, and kk takes only containerd, or Docker on top of containerd.service", h.Name, endpoint)
		}
	}
	return errors.Join(errs...)
}

// RefuseStrangers wants the file's hosts to be one cluster, and all of it. The hosts of kk's are taken as they are.
func RefuseStrangers(want plan.Cluster) error {
	var errs []error
	ca, misnamed := want.Found.Host(want.Live.Via).CA, map[string]bool{}
	for _, h := range want.HostsWith(config.RoleKubernetes) {
		found, node := want.Found.Host(h.Name), want.Live.Node(h.Name)
		switch {
		case len(found.Kubernetes) == 0 && node == nil:
		case found.CA != "" && found.CA != ca:
			errs = append(errs, refusal.New("Take one of them out of the file.", "%s and %s trust different CAs, so they belong to two clusters", want.Live.Via, h.Name))
		case node == nil && nodeAt(want.Live, h) != "":
			misnamed[nodeAt(want.Live, h)] = true
			errs = append(errs, refusal.Input("Give it that name in the file.", "%s is the node %s", h.Name, nodeAt(want.Live, h)))
		case node == nil:
			errs = append(errs, refusal.New("Take it out of the file, or wipe it with kubeadm reset.", "%s has %s, and is no node of the cluster", h.Name, found.Kubernetes[0]))
		case node.IsControlPlane() != h.Has(config.RoleControlPlane):
			errs = append(errs, refusal.Input("Give it the role that it has.", "the cluster and the file disagree on whether %s is a control plane", h.Name))
		}
	}
	for _, n := range want.Live.Nodes {
		if h, _ := want.HostNamed(n.Metadata.Name); !h.Has(config.RoleKubernetes) && !misnamed[n.Metadata.Name] {
			errs = append(errs, refusal.Input("List it, or remove it with kubectl delete node.", "the cluster has a node %s that the file lacks", n.Metadata.Name))
		}
	}
	return errors.Join(errs...)
}

// nodeAt names the node at h's address, or is empty.
func nodeAt(live *survey.Live, h config.Host) string {
	for _, n := range live.Nodes {
		if slices.Contains(n.InternalIPs(), h.InternalAddress) {
			return n.Metadata.Name
		}
	}
	return ""
}

// RefuseContradictions returns one error for all that the file and the cluster disagree on.
func (d *Description) RefuseContradictions(differences []origin.Difference) error {
	if stated, live := d.file.Kubernetes.Version, d.Settings.Kubernetes.Version; stated != "" && stated != live {
		differences = append(differences, origin.Difference{Key: "kubernetes.version", Live: live, File: stated})
	}
	if address, _ := netip.ParseAddr(d.Settings.Endpoint.Address); address.IsLoopback() {
		return refusal.New("Point that name at a balancer outside the nodes, or at a control plane, in each node's /etc/hosts.",
			"the workers reach the API through a balancer of their own at %s, which kk would not keep up", address)
	}
	if len(differences) == 0 {
		return nil
	}
	var lines []string
	for _, each := range differences {
		lines = append(lines, each.String())
	}
	return refusal.Input("Give each the cluster's value, or take it out of the file. Make changes after the adoption.",
		"the file contradicts the cluster\n  %s", strings.Join(lines, "\n  "))
}

// CheckEtcd refuses a member of etcd that the file lacks, and a host of etcd that is no member.
func CheckEtcd(want plan.Cluster, store etcd.Store) pipeline.Module {
	return pipeline.Module{Name: "etcd-members", Required: true, Tasks: []task.Task{
		cluster.Decide("listed", "Check that the file has every member of etcd", func(ctx context.Context, rt *runtime.Runtime) error {
			members, err := store.Managed(ctx, rt)
			if err != nil || !want.ManagesEtcd() {
				return err
			}
			return refuseOtherMembers(want, members)
		}),
	}}
}

func refuseOtherMembers(want plan.Cluster, members etcd.Members) error {
	var errs []error
	listed := map[uint64]bool{}
	for _, h := range want.HostsWith(want.EtcdKind().Role()) {
		if m := members.Of(want.Spec, h); m != nil {
			listed[m.ID] = true
		} else if want.Found.Host(h.Name).Etcd.Data {
			errs = append(errs, refusal.New("Take it out of the file.", "%s has the data of an etcd, and is no member of this cluster's", h.Name))
		}
	}
	for _, m := range members {
		if !listed[m.ID] {
			errs = append(errs, refusal.Input("List its host with that role, or remove it with etcdctl member remove.", "etcd has a member %s at %s that the file lacks", m, m.PeerURLs[0]))
		}
	}
	return errors.Join(errs...)
}
