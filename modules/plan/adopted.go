package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Inherits reports whether h keeps, through this run, the programs, units and files of the tool that built it.
func (c Cluster) Inherits(h *runtime.Host) bool {
	decided := c.hosts[h.Name]
	return c.Found.Host(h.Name).Inherited && c.WasMember(h) && !decided.isNew && !decided.converts
}

// HasOwnLayout is the opposite of [Cluster.Inherits].
func (c Cluster) HasOwnLayout(h *runtime.Host) bool { return !c.Inherits(h) }

// Converts reports whether the run replaces what the earlier tool has put on h with kk's.
func (c Cluster) Converts(h *runtime.Host) bool { return c.hosts[h.Name].converts }

// ConvertsAny reports whether [Cluster.Converts] holds for a host.
func (c Cluster) ConvertsAny() bool {
	return slices.ContainsFunc(c.Hosts, func(h config.Host) bool { return c.hosts[h.Name].converts })
}

func (c Cluster) hasInheritedControlPlane() bool {
	return c.Origin != nil && slices.ContainsFunc(c.HostsWith(config.RoleControlPlane), func(h config.Host) bool { return c.Found.Host(h.Name).Inherited })
}

// convert gives kk's layout to those of the inherited hosts that are among the given. It follows placeHosts.
func (c *Cluster) convert(among func(config.Host) bool) {
	c.AsAdopted = false
	for _, h := range c.Hosts {
		if found, decided := c.Found.Host(h.Name), c.hosts[h.Name]; (found.Inherited || found.InheritedRuntime) && among(h) {
			decided.converts, decided.programs = true, Replace
			c.hosts[h.Name] = decided
		}
	}
}

// KubernetesImage returns the name under which the nodes have a component such as kube-proxy.
func (c Cluster) KubernetesImage(component string) string {
	if c.AsAdopted {
		return c.Origin.Repository + "/" + component + ":" + c.Versions.Kubernetes
	}
	return c.Registry.Rename(c.Versions.KubernetesImage(component))
}

// EtcdImage returns that of kubeadm's etcd.
func (c Cluster) EtcdImage() string {
	if c.AsAdopted && c.Origin.EtcdImage != "" {
		return c.Origin.EtcdImage
	}
	return c.Registry.Rename(c.Versions.EtcdImage())
}

// completed is for the record of an inherited host, which knows only the releases of Kubernetes and etcd.
// A member that is started now may have a later patch of etcd, unless the stored settings name its image.
func (c Cluster) completed(running, offered artifact.Versions) artifact.Versions {
	has, errHas := cluster.Release(running.Etcd)
	gets, errGets := cluster.Release(offered.Etcd)
	isPatch := errHas == nil && errGets == nil && has.Minor() == gets.Minor() && gets.Compare(has) >= 0
	if isNamed := c.AsAdopted && c.EtcdKind().AsPods(); c.ManagesEtcd() && (isNamed || !isPatch) {
		offered.Etcd = running.Etcd
	}
	offered.Kubernetes = running.Kubernetes
	return offered
}

// asOwnNodesHave keeps the images of the nodes that kk has added, so that a run with another artifact, or none, leaves those alone.
func (c Cluster) asOwnNodesHave(offered artifact.Versions) artifact.Versions {
	for _, h := range c.HostsWith(config.RoleKubernetes) {
		if found := c.Found.Host(h.Name); c.Found.IsMember(h.Name) && !found.Inherited {
			offered.Pause, offered.HAProxy = cmp.Or(found.Versions.Pause, offered.Pause), cmp.Or(found.Versions.HAProxy, offered.HAProxy)
		}
	}
	return offered
}

// refuseWaiting keeps a run from ending well with an edit that it has not made.
func (c *Cluster) refuseWaiting() error {
	inherited := c.those(func(h config.Host, _ survey.Host) bool { return c.Inherits(&runtime.Host{Host: h}) })
	if inherited == "" {
		return nil
	}
	c.remark(report.Info, "These hosts keep the units, programs and DNS that they had when they were adopted: %s. "+
		"The file's system, registry and dns sections reach them with kk upgrade, which may stay at %s.", inherited, c.running())
	var errs []error
	for _, d := range c.Waiting {
		errs = append(errs, refusal.Input("Run kk upgrade, which may stay at "+c.running()+": it gives each drained node kk's units, with this setting.",
			"%s, which cannot change while the units of %s are not kk's", d, inherited))
	}
	return errors.Join(errs...)
}

// Adoptable takes hosts of which kk has no record, and refuses those of another cluster of kk's.
func Adoptable(c Cluster) error {
	var errs []error
	for _, h := range c.Hosts {
		if c.Found.Host(h.Name).Phase != "" {
			errs = append(errs, refuseOther(c, h))
		}
	}
	return errors.Join(errs...)
}

// Adopt plans the records that the survey has assumed. Settings that the cluster has noted stay, unless its origin is new.
func Adopt(r Request, found survey.Found) (Cluster, error) {
	c, err := asItRuns(r, found, Keep)
	if hasRecords := c.those(func(h config.Host, found survey.Host) bool {
		return h.Has(config.RoleControlPlane) && c.Found.IsMember(h.Name) && !found.Unrecorded
	}) != ""; hasRecords || c.Origin == nil {
		c.Kept = c.Live.Applied
	}
	return c, err
}

// IsUnrecorded reports whether h is a member that has yet to get its record.
func (c Cluster) IsUnrecorded(h *runtime.Host) bool { return c.Found.Host(h.Name).Unrecorded }

// refuseDocker lets only the file of an adopted cluster say so.
func refuseDocker(c Cluster) error {
	if c.Kubernetes.ContainerManager == config.Docker && c.Origin == nil {
		return refusal.Input("Use containerd, which runs the same images.", "kubernetes.containerManager is docker, which kk does not install")
	}
	return nil
}
