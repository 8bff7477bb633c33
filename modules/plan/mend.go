package plan

import (
	"slices"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// NeedsMending reports whether the hosts have to be mended before the cluster can be
// compared with the file: a unit has stopped, forwarding is off, or the API did not answer.
func NeedsMending(r Request, found survey.Found) bool {
	c := Undecided(r, found)
	stopped := c.those(func(h config.Host, host survey.Host) bool {
		isCutOff := host.NoForwarding && h.Has(config.RoleKubernetes) && !c.System.SkipConfigureOS
		return found.IsMember(h.Name) && (len(host.Stopped) > 0 || isCutOff)
	})
	return c.HasControlPlane() && (stopped != "" || found.Live == nil)
}

// Mend plans to bring back what has stopped on the members. It adds no host, and needs no API.
func Mend(r Request, found survey.Found) (Cluster, error) {
	c, err := Create(r, found)
	c.Mends, c.Parts, c.remarks = true, []artifact.Part{artifact.Node}, nil
	c.remark(report.Info, "kk first mends what has stopped, and compares the rest with the file afterwards")
	for _, h := range c.Hosts {
		if decided := c.hosts[h.Name]; found.IsMember(h.Name) {
			decided.isNew, decided.endpoint = false, c.firstEndpoint(h, false, h)
			c.hosts[h.Name] = decided
		}
	}
	return c, err
}

// IsStopped returns whether a unit of a host in service does not run.
func (c Cluster) IsStopped(unit string) func(*runtime.Host) bool {
	return func(h *runtime.Host) bool {
		return c.InService(h) && slices.Contains(c.Found.Host(h.Name).Stopped, unit)
	}
}
