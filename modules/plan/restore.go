package plan

import (
	"cmp"
	"errors"
	"fmt"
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
}

// Restoration is a cluster that starts again from a backup, on its first control plane.
type Restoration struct {
	Cluster
	ca string
}

// Restore refuses hosts on which the restored cluster could not be the only one, or could not run.
func Restore(r Request, found survey.Found, saved Saved) (Restoration, error) {
	p := Restoration{Cluster: Undecided(r, found), ca: saved.CA}
	if err := cmp.Or(NoOthers(p.Cluster), refuseDocker(p.Cluster), refuseUnfit(p.Cluster, saved.Versions)); err != nil {
		return p, err
	}
	p.remark(report.Info, "The backup is of %s, at revision %d.", saved.Created.Format("2006-01-02 15:04:05 MST"), saved.Revision)
	p.Hardened, p.Storage.Local = saved.Hardened, p.Storage.Local || saved.LocalVolumes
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
	return !p.HoldsState(h) && p.Found.IsMember(h.Name) && p.Found.Host(h.Name).CA == p.ca
}

func refuseUnfit(c Cluster, saved artifact.Versions) error {
	var errs []error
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
