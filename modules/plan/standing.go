package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Expect is the cluster that an operation can work on. Its check needs no API.
type Expect func(Cluster) error

// AnyKubeadm takes any hosts.
func AnyKubeadm(Cluster) error { return nil }

// NewOrOurs allows building a cluster where there is none.
func NewOrOurs(c Cluster) error {
	if err := cmp.Or(refuseUnsettled(c), refuseHalfUpgraded(c), RefuseHalfRotated(c)); err != nil || c.HasControlPlane() {
		return err
	}
	return refuseSecondCluster(c)
}

// Ours needs a running cluster that kk built.
func Ours(c Cluster) error { return cmp.Or(Rotatable(c), RefuseHalfRotated(c)) }

// Upgradable is [Ours] also halfway through an upgrade.
func Upgradable(c Cluster) error {
	if err := refuseUnsettled(c); err != nil || c.HasControlPlane() {
		return err
	}
	return refusal.New("Build it with kk create cluster, or bring a control-plane host back.",
		"no control-plane host that answers belongs to cluster %s", c.Name)
}

// NoOthers refuses each host that belongs to a cluster other than the file's.
func NoOthers(c Cluster) error {
	var errs []error
	for _, h := range c.Hosts {
		errs = append(errs, refuseOther(c, h))
	}
	return errors.Join(errs...)
}

func refuseOther(c Cluster, h config.Host) error {
	const adopt = "If that is this cluster, kk adopt takes it over and restarts nothing; kk status and kk deploy work on it as it is. Otherwise take the host out of the file, or wipe it with the tool that built it."
	switch host := c.Found.Host(h.Name); {
	case c.Found.Standing(h.Name) != survey.Other:
		return nil
	case host.Phase != "" && host.Cluster != c.Name:
		return refusal.New(
			fmt.Sprintf("If that is this cluster, set metadata.name to %s. Otherwise take the host out of the file, or delete that cluster with its own file.", host.Cluster),
			"%s belongs to kk's cluster %s, not to %s", h.Name, host.Cluster, c.Name)
	case host.HasKubeletUnit && host.Phase == "":
		return refusal.New("kk adopt writes it anew, and restarts nothing.", "%s has lost kk's record of its cluster, and has %s", h.Name, host.Kubernetes[0])
	case host.KubeKey:
		return refusal.New(adopt, "%s belongs to a cluster that KubeKey built: it has %s", h.Name, host.Kubernetes[0])
	default:
		return refusal.New(adopt, "%s belongs to a cluster that kk did not build: it has %s", h.Name, host.Kubernetes[0])
	}
}

// HasControlPlane reports whether a control plane that answers belongs to the cluster.
func (c Cluster) HasControlPlane() bool {
	return slices.ContainsFunc(c.HostsWith(config.RoleControlPlane), func(h config.Host) bool { return c.Found.IsMember(h.Name) })
}

// UpgradeBegun returns the release of an upgrade that has not ended, or "".
func (c Cluster) UpgradeBegun() string {
	for _, h := range c.Hosts {
		if target := c.Found.Host(h.Name).Upgrading; target != "" && c.Found.IsMember(h.Name) {
			return target
		}
	}
	return ""
}

// those names the file's hosts of which something holds.
func (c Cluster) those(holds func(config.Host, survey.Host) bool) string {
	var names []string
	for _, h := range c.Hosts {
		if holds(h, c.Found.Host(h.Name)) {
			names = append(names, h.Name)
		}
	}
	return strings.Join(names, ", ")
}

// refuseUnsettled refuses other clusters' hosts, and those that an interrupted removal or restore has left.
func refuseUnsettled(c Cluster) error {
	if err := cmp.Or(errors.Join(NoOthers(c), refuseMixture(c)), refuseDocker(c)); err != nil {
		return err
	}
	deleting := c.those(func(h config.Host, found survey.Host) bool {
		return found.Phase == survey.Deleting && !c.Leaves(h.Name)
	})
	if deleting != "" {
		return refusal.New("Run the same kk delete command again to finish that first.", "the removal of %s was interrupted", deleting)
	}
	restoring := c.those(func(_ config.Host, found survey.Host) bool { return found.Phase == survey.Restoring })
	if restoring != "" && !c.HasControlPlane() {
		return refusal.New("Run the same kk etcd restore command again, or start again with kk delete cluster.", "a restore onto %s was interrupted", restoring)
	}
	return nil
}

// RotatesCA reports whether a rotation of the CAs has begun, and not ended.
func (c Cluster) RotatesCA() bool {
	return c.those(func(h config.Host, found survey.Host) bool { return found.RotatesCA && c.Found.IsMember(h.Name) }) != ""
}

// RefuseHalfRotated is for all that takes a CA's file to hold one certificate.
func RefuseHalfRotated(c Cluster) error {
	if c.RotatesCA() {
		return refusal.New("Finish it with kk certs rotate-ca first.", "the rotation of the CAs was interrupted")
	}
	return nil
}

// Rotatable is [Ours] also halfway through a rotation of the CAs.
func Rotatable(c Cluster) error { return cmp.Or(Upgradable(c), refuseHalfUpgraded(c)) }

func refuseHalfUpgraded(c Cluster) error {
	if target := c.UpgradeBegun(); target != "" {
		return refusal.New("Finish it with kk upgrade first.", "the upgrade to %s was interrupted", target)
	}
	return nil
}

// refuseMixture catches members of two clusters that have the same name.
func refuseMixture(c Cluster) error {
	var first string
	isRotating := c.RotatesCA()
	for _, h := range c.HostsWith(config.RoleKubernetes) {
		switch ca := c.Found.Host(h.Name).CA; {
		case !c.Found.IsMember(h.Name) || ca == "" || isRotating:
		case first == "":
			first = h.Name
		case ca != c.Found.Host(first).CA:
			return refusal.New("Take one of them out of the file, or wipe it with kk delete cluster and a file that lists it alone.",
				"%s and %s trust different CAs, so they belong to two clusters named %s", first, h.Name, c.Name)
		}
	}
	return nil
}

// refuseSecondCluster lets kubeadm init run only when no earlier cluster can still exist.
func refuseSecondCluster(c Cluster) error {
	silent := c.those(func(h config.Host, found survey.Host) bool {
		return !found.Seen && (h.Has(config.RoleControlPlane) || h.Has(config.RoleEtcd))
	})
	if silent != "" {
		return refusal.New("Bring it back, or take it out of the file. No flag skips this check.",
			"%s did not answer and may hold the cluster, so kk will not start a new one", silent)
	}
	orphans := c.those(func(h config.Host, found survey.Host) bool {
		halfJoined := found.Phase == survey.Joining && found.CA != ""
		return c.Found.IsMember(h.Name) || halfJoined
	})
	if orphans != "" {
		return refusal.New("Bring the cluster back with kk etcd restore, or start again with kk delete cluster.",
			"no control-plane host belongs to cluster %s any more, but %s still does; kk will not start a second cluster", c.Name, orphans)
	}
	return nil
}
