package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// judge decides whether there is a cluster and, if not, whether one may be made and where.
func (s *State) judge(rt *runtime.Runtime, expect Expect) error {
	masters := rt.Role(config.RoleControlPlane)
	live := slices.ContainsFunc(masters, s.IsMember)
	if expect == AnyKubeadm {
		s.Foreign = !live
		return nil
	}
	if err := errors.Join(s.RefuseOthers(rt), s.refuseMixture(rt)); err != nil {
		return err
	}
	if deleting := s.names(rt.Hosts(), func(h *runtime.Host) bool { return s.Host(h).Phase == Deleting && !s.Leaves(h.Name) }); deleting != "" {
		return refusal.New("Run the same kk delete command again to finish that first.", "the removal of %s was interrupted", deleting)
	}
	if restoring := s.names(rt.Hosts(), func(h *runtime.Host) bool { return s.Host(h).Phase == Restoring }); restoring != "" && !live {
		return refusal.New("Run the same kk etcd restore command again, or start again with kk delete cluster.", "a restore onto %s was interrupted", restoring)
	}
	if target := s.UpgradeBegun(rt); target != "" && expect != Upgradable {
		return refusal.New("Finish it with kk upgrade first.", "the upgrade to %s was interrupted", target)
	}
	switch {
	case live:
		return nil
	case expect != NewOrOurs:
		return refusal.New("Build it with kk create cluster, or bring a control-plane host back.",
			"no control-plane host that answers belongs to cluster %s", s.Name)
	}
	if err := s.refuseSecondCluster(rt); err != nil {
		return err
	}
	s.Seed = masters[0]
	if i := slices.IndexFunc(masters, func(h *runtime.Host) bool { return s.Host(h).Phase == Initializing }); i >= 0 {
		s.Seed = masters[i]
	}
	return nil
}

// UpgradeBegun returns the release of an upgrade that has not ended, or "".
func (s *State) UpgradeBegun(rt *runtime.Runtime) string {
	for _, h := range rt.Hosts() {
		if target := s.Host(h).Upgrading; target != "" && s.IsMember(h) {
			return target
		}
	}
	return ""
}

func (*State) names(hosts []*runtime.Host, keep func(*runtime.Host) bool) string {
	var names []string
	for _, h := range hosts {
		if keep(h) {
			names = append(names, h.Name)
		}
	}
	return strings.Join(names, ", ")
}

// RefuseOthers names each host that belongs to a cluster other than the file's.
func (s *State) RefuseOthers(rt *runtime.Runtime) error {
	const leave = "Take the host out of the file, or wipe it with the tool that built it. On such a cluster, kk deploy does work."
	var errs []error
	for _, h := range rt.Hosts() {
		switch host := s.Host(h); {
		case s.Standing(h) != Other:
		case host.Phase != "" && host.Cluster != s.Name:
			errs = append(errs, refusal.New(
				fmt.Sprintf("If that is this cluster, set metadata.name to %s. Otherwise take the host out of the file, or delete that cluster with its own file.", host.Cluster),
				"%s belongs to kk's cluster %s, not to %s", h.Name, host.Cluster, s.Name))
		case host.KubeKey:
			errs = append(errs, refusal.New(leave, "%s belongs to a cluster that KubeKey built: it has %s", h.Name, host.Kubernetes[0]))
		default:
			errs = append(errs, refusal.New(leave, "%s belongs to a cluster that kk did not build: it has %s", h.Name, host.Kubernetes[0]))
		}
	}
	return errors.Join(errs...)
}

// refuseMixture catches members of two clusters that have the same name.
func (s *State) refuseMixture(rt *runtime.Runtime) error {
	var first *runtime.Host
	for _, h := range rt.Role(config.RoleKubernetes) {
		switch {
		case !s.IsMember(h) || s.Host(h).CA == "":
		case first == nil:
			first = h
		case s.Host(h).CA != s.Host(first).CA:
			return refusal.New("Take one of them out of the file, or wipe it with kk delete cluster and a file that lists it alone.",
				"%s and %s trust different CAs, so they belong to two clusters named %s", first.Name, h.Name, s.Name)
		}
	}
	return nil
}

// refuseSecondCluster lets kubeadm init run only when no earlier cluster can still exist.
func (s *State) refuseSecondCluster(rt *runtime.Runtime) error {
	silent := s.names(rt.Hosts(), func(h *runtime.Host) bool {
		return s.Standing(h) == Unknown && (h.Has(config.RoleControlPlane) || h.Has(config.RoleEtcd))
	})
	if silent != "" {
		return refusal.New("Bring it back, or take it out of the file. No flag skips this check.",
			"%s did not answer and may hold the cluster, so kk will not start a new one", silent)
	}
	orphans := s.names(rt.Hosts(), func(h *runtime.Host) bool {
		host := s.Host(h)
		return s.IsMember(h) || host.Phase == Joining && host.CA != ""
	})
	if orphans != "" {
		return refusal.New("Bring the cluster back with kk etcd restore, or start again with kk delete cluster.",
			"no control-plane host belongs to cluster %s any more, but %s still does; kk will not start a second cluster", s.Name, orphans)
	}
	return nil
}
