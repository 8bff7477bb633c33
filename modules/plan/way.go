package plan

import (
	"errors"
	"fmt"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// hopsFrom returns the releases that lead to the wanted one.
func (c Cluster) hopsFrom(oldest, newest config.Version, catalog Catalog, course Course) ([]config.Version, error) {
	wanted, err := catalog.Versions(c.Kubernetes.Version)
	if err != nil {
		return nil, err
	}
	target, _ := config.ParseVersion(wanted.Kubernetes) // a catalog offers only valid ones
	hops, err := route(oldest, newest, target, catalog.Releases())
	if err != nil {
		return nil, err
	}
	if hops[0] == course.Done {
		return nil, fmt.Errorf("the hop to %s has left a node at %s\n  kk status shows which. Run kk upgrade again, without --only and --skip.", course.Done, oldest)
	}
	return hops, c.refuseSkew(target)
}

// leavesBehind reports whether the run cannot upgrade a worker, or is told not to.
func (c Cluster) leavesBehind(n kube.Node) bool {
	h, _ := c.HostNamed(n.Metadata.Name)
	upgrades := c.Found.Host(h.Name).Seen && c.Selects("nodes"+cluster.WorkerGroup.Suffix, "kubelet-programs")
	return !h.Has(config.RoleControlPlane) && !upgrades
}

// greatestSkew is how many minors a kubelet may be behind the API.
const greatestSkew = 3

func (c Cluster) refuseSkew(target config.Version) error {
	var errs []error
	for _, n := range c.Live.Nodes {
		has, err := cluster.Release(n.Status.NodeInfo.KubeletVersion)
		if err == nil && c.leavesBehind(n) && target.Minor()-has.Minor() > greatestSkew {
			errs = append(errs, refusal.Input(fmt.Sprintf("Upgrade it too, remove it with kk delete node, or stop at v1.%d.", has.Minor()+greatestSkew),
				"%s would stay at %s, more than %d minors behind %s", n.Metadata.Name, has, greatestSkew, target))
		}
	}
	return errors.Join(errs...)
}

// runningReleases lists every release that a part of the cluster which the run upgrades has, or has begun to get.
func (c Cluster) runningReleases() []config.Version {
	texts := []string{c.Live.Version, c.UpgradeBegun()}
	for _, n := range c.Live.Nodes {
		if !c.leavesBehind(n) {
			texts = append(texts, n.Status.NodeInfo.KubeletVersion)
		}
	}
	var versions []config.Version
	for _, text := range texts {
		if v, err := cluster.Release(text); err == nil {
			versions = append(versions, v)
		}
	}
	return versions
}

// leastVersions returns those of the control plane that has come least far.
func (c Cluster) leastVersions() artifact.Versions {
	least := c.Versions
	for _, h := range c.HostsWith(config.RoleControlPlane) {
		if has := c.Found.Host(h.Name).Versions; cluster.Newer(least.Kubernetes, has.Kubernetes) {
			least = has
		}
	}
	// A member that was added to an adopted cluster may be ahead of the others.
	for _, h := range c.Hosts {
		if found := c.Found.Host(h.Name); found.Inherited && c.RunsEtcd(h) && cluster.Newer(least.Etcd, found.Versions.Etcd) {
			least.Etcd = found.Versions.Etcd
		}
	}
	return least
}

func (c Cluster) versionsOf(hops []config.Version, catalog Catalog, course Course) ([]artifact.Versions, error) {
	var sets []artifact.Versions
	from := c.leastVersions()
	for _, hop := range hops {
		offered, err := catalog.Versions(hop.String())
		if err != nil {
			return nil, err
		}
		to := forward(from, offered)
		if !course.WithEtcd {
			to.Etcd = from.Etcd
		}
		has, errHas := cluster.Release(from.Etcd)
		gets, errGets := cluster.Release(to.Etcd)
		if errHas == nil && errGets == nil && c.ManagesEtcd() {
			if err := checkEtcdStep(has, gets, from.Kubernetes); err != nil {
				return nil, err
			}
		}
		if err := c.checkRelease(to); err != nil {
			return nil, err
		}
		sets, from = append(sets, to), to
	}
	return sets, nil
}
