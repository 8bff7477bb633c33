package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Course is what an upgrade's command line, and its earlier hops, add to a [Request].
type Course struct {
	// WithEtcd false leaves etcd at its version.
	WithEtcd bool
	// Done is the release of the hop before this one, in the same command.
	Done config.Version
	// Held are the releases that need no download, oldest first.
	Held []config.Version
}

// Hop is the cluster at the next release on an upgrade's way.
type Hop struct {
	Cluster
	// Later are the versions of the hops that follow.
	Later []artifact.Versions
	// Begins says that a control plane or etcd is to change, and no host says so yet.
	Begins bool
}

// NextHop finds the way to the wanted release, and checks that all of it can be gone.
func NextHop(r Request, found survey.Found, course Course) (Hop, error) {
	c, err := asItRuns(r, found, Upgrade)
	if err == nil {
		err = errors.Join(refuseStrangers(c), refuseRuinousFlags(c), c.PlaneFiles.Err, RefuseHalfRotated(c), refuseUnapplied(c))
	}
	if err != nil {
		return Hop{Cluster: c}, err
	}
	c.takeOver()
	running := c.runningReleases()
	oldest := slices.MinFunc(running, config.Version.Compare)
	hops, err := c.hopsFrom(oldest, slices.MaxFunc(running, config.Version.Compare), r.Catalog, course)
	if err != nil {
		return Hop{Cluster: c}, err
	}
	sets, err := c.versionsOf(hops, r.Catalog, course)
	if stone, offered := steppingStone(oldest, hops[0], r.Catalog.Releases()); err != nil && offered {
		longer := append([]config.Version{stone}, hops...)
		if more, stillErr := c.versionsOf(longer, r.Catalog, course); stillErr == nil && stone != course.Done {
			hops, sets, err = longer, more, nil
		}
	}
	if err != nil {
		return Hop{Cluster: c}, err
	}
	c.Versions = sets[0]
	hop := Hop{Cluster: c, Later: sets[1:], Begins: c.UpgradeBegun() != c.Versions.Kubernetes && c.hasOldState()}
	last := sets[len(sets)-1]
	hop.remark(report.Info, "Kubernetes goes from %s to %s, with etcd %s", oldest, strings.Trim(strings.ReplaceAll(fmt.Sprint(hops), " ", ", then "), "[]"), last.EtcdRelease())
	hop.warnOfWay(oldest, hops, course.Held)
	hop.warnOfRelease(last, r.Now)
	return hop, nil
}

// takeOver has the hop replace all that is inherited, containerd too where the adoption has found that safe.
func (c *Cluster) takeOver() {
	c.convert(func(h config.Host) bool { return c.Found.IsMember(h.Name) })
	for _, h := range c.Hosts {
		if c.Found.Host(h.Name).InheritedRuntime {
			c.Found = c.Found.Amended(h.Name, func(found *survey.Host) { found.ForeignContainerd = "" })
		}
	}
	if c.Origin != nil && c.Origin.PodNetwork != "" {
		c.remark(report.Warning, "kk does not upgrade the pod network, %s\n  See that its version supports the release that you go to.", c.Origin.PodNetwork)
	}
}

// GoesOn reports whether another hop follows, and the selection ends this one.
func (h Hop) GoesOn() bool { return len(h.Later) > 0 && h.Selects("end", "record") }

// NeedsBackup reports whether the hop begins with one. A hop that has begun has one, of a cluster that was still whole.
func (h Hop) NeedsBackup() bool { return h.Begins && h.ManagesEtcd() }

// HasOldAPI reports whether no control plane has come as far as this hop.
func (h Hop) HasOldAPI() bool {
	return h.Live != nil && cluster.Newer(h.Versions.Kubernetes, h.Live.Version)
}

// HasOldSettings reports whether the settings that follow the last control plane are still an earlier release's.
func (h Hop) HasOldSettings() bool {
	return h.Live != nil && (h.HasOldAPI() || cluster.Newer(h.Versions.Kubernetes, h.Live.Applied.Images().Version))
}

// IsBehind reports whether a host has yet to finish the hop.
func (h Hop) IsBehind(host *runtime.Host) bool {
	return h.WasMember(host) && (h.Found.Host(host.Name).Versions != h.Versions || h.Converts(host))
}

// GetsKubernetes reports whether a host has yet to get the hop's release.
func (h Hop) GetsKubernetes(host *runtime.Host) bool {
	return h.WasMember(host) && h.Found.Host(host.Name).Versions.Kubernetes != h.Versions.Kubernetes
}

// LeavesEtcdV2 reports whether the member of an adopted cluster on a host goes from etcd 3.5 to 3.6.
func (h Hop) LeavesEtcdV2(host *runtime.Host) bool {
	return h.Origin != nil && h.ManagesEtcd() && minorOf(h.Found.Host(host.Name).Versions.Etcd) == 5 && minorOf(h.Versions.Etcd) == 6
}

// Drains reports whether a node gets a new kubelet or runtime, and its pods have another node to go to.
func (h Hop) Drains(host *runtime.Host) bool {
	newRuntime := h.Found.Host(host.Name).Versions.Containerd != h.Versions.Containerd
	return h.IsBehind(host) && h.PodsCanMove() && (h.GetsKubernetes(host) || newRuntime || h.Converts(host))
}

// DrainsAny reports whether the hop drains a node.
func (h Hop) DrainsAny() bool {
	return slices.ContainsFunc(h.HostsWith(config.RoleKubernetes), func(host config.Host) bool { return h.Drains(&runtime.Host{Host: host}) })
}

func (h *Hop) warnOfWay(from config.Version, hops, held []config.Version) {
	for _, hop := range hops[:len(hops)-1] {
		if hop.Patch() == 0 {
			h.remark(report.Warning, "the way leads through %s, which lacks every fix of its minor\n  Export a later patch of it, if you can.", hop)
		}
	}
	if len(h.Later) > 0 && !h.GoesOn() {
		h.remark(report.Warning, "the selection leaves out end/record, so this command stops after the hop to %s", hops[0])
	}
	if target := hops[len(hops)-1]; from == target && len(held) > 0 && held[len(held)-1].Compare(target) > 0 {
		h.remark(report.Warning, "the cluster already runs %s, which is what was asked for\n  To go to the artifact's %s, set kubernetes.version to that.", target, held[len(held)-1])
	}
}

// hasOldState reports whether a control plane or etcd has yet to get the plan's versions.
func (c Cluster) hasOldState() bool {
	return c.those(func(h config.Host, found survey.Host) bool {
		differs := found.Versions.Kubernetes != c.Versions.Kubernetes || found.Versions.Etcd != c.Versions.Etcd || found.Inherited
		return c.HoldsState(h) && c.Found.IsMember(h.Name) && differs
	}) != ""
}

// refuseStrangers wants the file and the cluster to have the same nodes, so that none is left behind unseen.
func refuseStrangers(c Cluster) error {
	var errs []error
	for _, h := range c.Hosts {
		switch {
		case c.hosts[h.Name].isNew && c.Joins(h):
			errs = append(errs, refusal.New("Take it out of the file for the upgrade, and add it afterwards with kk add nodes.", "%s is not part of the cluster", h.Name))
		case !c.Found.Host(h.Name).Seen && c.HoldsState(h):
			errs = append(errs, refusal.New("Bring it back, or remove it with kk delete node.", "%s did not answer, and an upgrade needs every control plane and etcd member", h.Name))
		}
	}
	for _, n := range c.Live.Nodes {
		if _, listed := c.hosts[n.Metadata.Name]; !listed {
			errs = append(errs, refusal.Input("List it, or remove it with kk delete node.", "the cluster has a node %s that the file lacks", n.Metadata.Name))
		}
	}
	return errors.Join(errs...)
}
