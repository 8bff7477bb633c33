// Package plan decides, from the file and the survey, what a run is to bring about.
// Its functions reach no host, and return a refusal or a value that never changes.
package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/planefiles"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Request is what the operator asks for.
type Request struct {
	cluster.Spec
	Options
	// Catalog is nil for a command that installs nothing.
	Catalog Catalog
	// Leaving names the hosts to delete. The file need not list them.
	Leaving []string
	Now     time.Time
}

// Options are what the command line adds to the file.
type Options struct {
	WorkDir string
	// Parts limits what the hosts receive. Nil means every part.
	Parts []artifact.Part
	// These are --with-packages, --skip-push-images and --skip-pull-images.
	WithPackages, SkipPush, SkipPull bool
	// IgnoreChecks names the preflight checks whose errors are only warnings.
	IgnoreChecks []string
	// Hardened is --with-security-enhancement. A cluster built with it keeps it.
	Hardened bool
	// Strict makes an error of a setting that would be dropped.
	Strict bool
	// Force replaces a Corefile that somebody edited.
	Force bool
	// ReconfigureKubelets lets kk change the kubelets of a cluster that it did not build.
	ReconfigureKubelets bool
	// PlaneFiles are read from the workstation.
	PlaneFiles planefiles.Set
	// Only and Skip are the flags of those names.
	Only, Skip []string
}

// Selects reports whether --only and --skip leave a task in.
func (o Options) Selects(module, task string) bool {
	return pipeline.Options{Only: o.Only, Skip: o.Skip}.Selects(module, task)
}

// Catalog says which versions there are to install.
type Catalog interface {
	// Versions returns what goes with a Kubernetes release, or with the
	// catalog's own choice of one if kubernetes is empty.
	Versions(kubernetes string) (artifact.Versions, error)
	// Releases lists a release or more of each minor through which an upgrade can pass.
	Releases() []config.Version
}

// Cluster is the cluster as a run is to leave it. Modules get it by value.
type Cluster struct {
	cluster.Spec
	Options
	Found survey.Found
	// Live is the survey's: nil when there is no cluster yet.
	Live *survey.Live
	// Foreign says that kk did not build the cluster.
	Foreign bool
	// Seed is zero unless kubeadm init has yet to complete.
	Seed      Seed
	Versions  artifact.Versions
	ProxyMode config.ProxyMode
	// Kept, unless zero, are the settings that stay, in place of the file's. Only the members in them change.
	Kept survey.Settings
	// Mends says that the run only brings back what has stopped on the hosts. Another stage follows.
	Mends bool
	// AsAdopted says that an adopted cluster keeps its DNS and the names of its images, as it does until its first upgrade.
	AsAdopted bool
	// Leaving are the hosts that the run deletes. One that the file does not list has only a name and an address.
	Leaving []config.Host

	hosts   map[string]host
	remarks []report.Notice
}

// Seed is the control plane on which a cluster starts.
type Seed struct {
	Name string
	// Phase is what the host records while kubeadm init runs.
	Phase survey.Phase
	// OwnsData says that whatever etcd holds is this cluster's: a backup's, or from the attempt that the run continues.
	OwnsData bool
}

// Undecided returns the file and the survey, with nothing chosen. It serves
// operations that need no plan, and to list an operation's modules.
func Undecided(r Request, found survey.Found) Cluster {
	c := Cluster{Spec: r.Spec, Options: r.Options, Found: found, Live: found.Live}
	c.AsAdopted = c.hasInheritedControlPlane()
	for _, name := range slices.Sorted(slices.Values(r.Leaving)) {
		if h, _ := r.HostNamed(strings.ToLower(name)); !c.Leaves(h.Name) {
			c.Leaving = append(c.Leaving, h)
		}
	}
	return c
}

// KeepsSettings reports whether the run leaves the file's edits, and anybody else's, to create cluster.
func (c Cluster) KeepsSettings() bool { return c.Kept.Cluster != "" }

// Remarks returns what the operator should know of the plan.
func (c Cluster) Remarks() []report.Notice { return c.remarks }

func (c *Cluster) remark(level report.Level, format string, args ...any) {
	c.remarks = append(c.remarks, report.Notice{Level: level, Text: fmt.Sprintf(format, args...)})
}

// ProgramPath returns where a program of the artifact goes.
func (c Cluster) ProgramPath(name string) string {
	if c.Foreign {
		// The host's own programs are not kk's to replace.
		return path.Join("/opt/kubekeel/bin", name)
	}
	return cluster.ProgramPath(name)
}

// Volumes returns the folder of local volumes, or "" in a cluster without them.
func (c Cluster) Volumes() string {
	if c.Storage.Local {
		return c.Storage.OpenEBS.BasePath
	}
	return ""
}
