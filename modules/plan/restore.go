package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Saved is what a backup says of its cluster.
type Saved struct {
	Versions               artifact.Versions
	Hardened, LocalVolumes bool
	Created                time.Time
	Revision               int64
	// Inherited says that its control plane still had the programs of the tool that built it.
	Inherited bool
	// CA is the digest of its CA certificate.
	CA string
	// Undoes is the release of the hop that a rollback takes back, or "" in a restore.
	Undoes string
}

// Restoration is a cluster that starts again from a backup, on its first control plane.
type Restoration struct {
	Cluster
	ca string
	// Needless says that a rollback finds the cluster as it was before the hop.
	Needless bool
	undoes   string
}

// Restore refuses hosts on which the restored cluster could not be the only one, or could not run.
func Restore(r Request, found survey.Found, saved Saved) (Restoration, error) {
	p := Restoration{Cluster: Undecided(r, found), ca: saved.CA, undoes: saved.Undoes}
	if err := cmp.Or(NoOthers(p.Cluster), refuseDocker(p.Cluster), p.PlaneFiles.Err, refuseUnfit(p.Cluster, saved)); err != nil {
		return p, err
	}
	if saved.Undoes != "" {
		if err := p.goBack(saved, r.Now); err != nil || p.Needless {
			return p, err
		}
	}
	p.remark(report.Info, "The backup is of %s, at revision %d.", saved.Created.Format(dateAndZone), saved.Revision)
	p.Hardened, p.Storage.Local = saved.Hardened || p.IsCIS(), p.Storage.Local || saved.LocalVolumes
	p.Seed = Seed{Name: p.HostsWith(config.RoleControlPlane)[0].Name, Phase: survey.Restoring, OwnsData: true}
	// Hosts that were not wiped need nothing of the catalog.
	offered, err := r.Catalog.Versions(saved.Versions.Kubernetes)
	if err != nil && saved.Inherited {
		return p, err
	}
	p.placeHosts(Replace)
	p.convert(func(h config.Host) bool { return !p.Spares(h) })
	if saved.Inherited {
		p.setVersions(p.completed(saved.Versions, offered))
	} else {
		p.setVersions(keepRunning(saved.Versions, offered))
	}
	for _, h := range p.Hosts {
		if decided := p.hosts[h.Name]; p.Spares(h) && !found.Host(h.Name).Inherited {
			decided.programs = Keep
			p.hosts[h.Name] = decided
		}
	}
	return p, nil
}

// Spares reports whether h is a worker that already trusts the backup's CA. Its pods keep running.
func (p Restoration) Spares(h config.Host) bool {
	found := p.Found.Host(h.Name)
	hasHopped := p.undoes != "" && (found.Versions.Kubernetes == p.undoes || found.KubeletUnsettled || found.RuntimeUnsettled)
	return !p.HoldsState(h) && p.Found.IsMember(h.Name) && found.CA == p.ca && !hasHopped
}

const dateAndZone = "2006-01-02 15:04:05 MST"

// goBack sees that the backup is that of this cluster's last hop, and says what going back to it costs.
func (p *Restoration) goBack(saved Saved, now time.Time) error {
	if others := p.those(func(h config.Host, found survey.Host) bool {
		return p.Found.IsMember(h.Name) && p.HoldsState(h) && found.CA != "" && found.CA != saved.CA
	}); others != "" {
		return refusal.New("To go back all the same, run kk delete cluster, then kk etcd restore.", "%s has another CA than the backup of the last hop, so the cluster has been rebuilt or its CA replaced since", others)
	}
	p.Needless = p.those(func(h config.Host, found survey.Host) bool {
		isAhead := p.Found.IsMember(h.Name) && found.Versions.Kubernetes != saved.Versions.Kubernetes
		return isAhead || found.Upgrading != "" || found.Phase == survey.Restoring
	}) == ""
	if p.Needless {
		p.remark(report.Info, "The cluster runs %s, as it did before its last hop, so no backup is restored.", saved.Versions.Kubernetes)
		return nil
	}
	p.remark(report.Warning, "the cluster goes from %s back to %s, and loses every write to its API since %s, %s ago\n"+
		"  Objects made since then vanish, changed ones get their old form, and deleted ones return. Data in volumes stays as it is now.",
		saved.Undoes, saved.Versions.Kubernetes, saved.Created.Format(dateAndZone), now.Sub(saved.Created).Round(time.Second))
	return nil
}

func refuseUnfit(c Cluster, backup Saved) error {
	var errs []error
	saved := backup.Versions
	for _, h := range c.Hosts {
		host := c.Found.Host(h.Name)
		// The members of an adopted cluster may have several patches.
		otherEtcd := c.HoldsState(h) && host.Versions.Etcd != saved.Etcd && (c.Origin == nil || minorOf(host.Versions.Etcd) != minorOf(saved.Etcd))
		switch {
		case !host.Seen && c.HoldsState(h):
			errs = append(errs, refusal.New("Bring it back, or take it out of the file and keep it off until it is wiped. No flag skips this check.",
				"%s did not answer, and may still run the cluster that is to be replaced", h.Name))
		case host.Docker && c.HoldsState(h):
			errs = append(errs, refusal.New("Run kk delete cluster, then the same command again; the hosts then get containerd.", "%s runs its pods in Docker, on which kk does not start a control plane", h.Name))
		case backup.Undoes != "" && slices.Contains([]string{backup.Undoes, saved.Kubernetes}, host.Versions.Kubernetes):
		case c.Found.IsMember(h.Name) && (host.Versions.Kubernetes != saved.Kubernetes || otherEtcd):
			errs = append(errs, refusal.New("Save the present state with kk etcd backup if you can, run kk delete cluster, then run the same command again.",
				"%s has %s, and the backup is of %s", h.Name, releases(host.Versions), releases(saved)))
		}
	}
	return errors.Join(errs...)
}

func releases(v artifact.Versions) string {
	return fmt.Sprintf("Kubernetes %s with etcd %s", v.Kubernetes, v.Etcd)
}

func minorOf(etcd string) int {
	v, _ := cluster.Release(etcd) // those that cannot be read are alike
	return v.Minor()
}
