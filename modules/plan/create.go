package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Create plans to make the hosts match the file.
func Create(r Request, found survey.Found) (Cluster, error) {
	c, err := install(r, found)
	if err != nil {
		return c, err
	}
	err = errors.Join(c.refuseWaiting(), c.PlaneFiles.Err, refuseOtherEncryption(c))
	return c, err
}

func install(r Request, found survey.Found) (Cluster, error) {
	c := Undecided(r, found)
	if err := NewOrOurs(c); err != nil {
		return c, err
	}
	if !c.HasControlPlane() {
		c.Seed = chooseSeed(c)
	}
	c.inherit()
	c.placeHosts(Keep)
	if err := errors.Join(cmp.Or(refuseOtherRelease(c), refuseFixedChanges(c)), refuseNewNetwork(c), refuseRuinousFlags(c)); err != nil {
		return c, err
	}
	if err := c.chooseVersions(r.Catalog); err != nil {
		return c, err
	}
	c.warnOfRelease(c.Versions, r.Now)
	return c, c.checkRelease(c.Versions)
}

// chooseSeed goes on where an earlier run has begun.
func chooseSeed(c Cluster) Seed {
	masters := c.HostsWith(config.RoleControlPlane)
	for _, h := range masters {
		if host := c.Found.Host(h.Name); host.Phase == survey.Initializing {
			return Seed{Name: h.Name, Phase: survey.Initializing, OwnsData: host.CA != ""}
		}
	}
	return Seed{Name: masters[0].Name, Phase: survey.Initializing}
}

func refuseOtherRelease(c Cluster) error {
	if wanted, running := c.Kubernetes.Version, c.running(); wanted != "" && running != "" && wanted != running {
		return refusal.Input(fmt.Sprintf("Run kk upgrade to change it, or set kubernetes.version to %s.", running),
			"the cluster runs Kubernetes %s, and the file says %s", running, wanted)
	}
	return nil
}

// Add plans to join the file's new hosts. Of its other edits, none applies.
func Add(r Request, found survey.Found) (Cluster, error) {
	c := Undecided(r, found)
	if err := Ours(c); err != nil {
		return c, err
	}
	c, err := install(r, found)
	c.Kept = c.Live.Applied
	return c, cmp.Or(err, refuseLosingKeys(c))
}

// Remove plans the cluster without the hosts that leave. It installs nothing, and none of the file's edits applies.
func Remove(r Request, found survey.Found) (Cluster, error) {
	c, err := asItRuns(r, found, Keep)
	if err != nil {
		return c, err
	}
	c.Kept = c.Live.Applied
	if !slices.ContainsFunc(c.Staying(config.RoleControlPlane), func(h config.Host) bool { return found.IsMember(h.Name) }) {
		return c, refusal.New("Add or bring back another first, or remove everything with kk delete cluster.", "no control plane that answers would be left")
	}
	return c, refuseLosingKeys(c)
}

// asItRuns takes a cluster of kk's at the versions that it has, also halfway through an upgrade.
func asItRuns(r Request, found survey.Found, programs Programs) (Cluster, error) {
	c := Undecided(r, found)
	if err := Upgradable(c); err != nil {
		return c, err
	}
	c.inherit()
	c.placeHosts(programs)
	c.setVersions(c.record().Versions)
	return c, errors.Join(refuseFixedChanges(c), refuseNewNetwork(c))
}

// Deploy plans to put parts of an installation on any kubeadm cluster.
func Deploy(r Request, found survey.Found) (Cluster, error) {
	c := Undecided(r, found)
	c.Foreign = !c.HasControlPlane() || c.AsAdopted
	c.inherit()
	c.placeHosts(Keep)
	err := c.chooseVersions(r.Catalog)
	return c, err
}
