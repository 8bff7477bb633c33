// Package cluster finds out what is on the hosts and in the live cluster, and
// holds it for the modules that come after.
package cluster

import (
	"context"
	"io"
	"net/netip"
	"slices"
	"sync"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// State is shared by the modules of one run. A module is built before the
// survey has run, so it reads the fields below Options only inside its tasks.
type State struct {
	*config.Cluster
	Options

	// Live is nil when there is no cluster yet.
	Live *Live
	// Foreign says that kk did not build the cluster.
	Foreign bool
	// Seed is the host on which kubeadm init has yet to complete, or nil.
	Seed      *runtime.Host
	Versions  artifact.Versions
	ProxyMode config.ProxyMode
	// Bundle holds, verified, every item that some host lacks.
	Bundle *artifact.Bundle

	// Restores says that Seed starts on a backup's keys and data.
	Restores bool
	// Rebuilds, if set, reports whether this run makes a member join anew.
	Rebuilds func(*runtime.Host) bool
	// Upgrades says that members, too, are to get Versions.
	Upgrades bool
	// KeepsSettings says that of the file's edits only those of membership apply.
	KeepsSettings bool
	// Leaving are the hosts that this run deletes. One that the file does not list has only a name and an address.
	Leaving []config.Host

	// mu keeps modules that overlap from losing each other's notes.
	mu sync.Mutex
	// endpoints holds [State.EndpointAddress] by the host's name.
	endpoints map[string]netip.Addr
	hosts     task.PerHost[Host]
	lacking   task.PerHost[[]artifact.Item]

	registryCertificate registryCertificate
}

// Options are what the command line adds to the file.
type Options struct {
	WorkDir  string
	Supplier Supplier
	// Parts limits what the hosts receive. Nil means every part.
	Parts []artifact.Part
	// WithPackages is --with-packages, and SkipPush is --skip-push-images.
	WithPackages, SkipPush bool
	// SkipPull is --skip-pull-images.
	SkipPull bool
	// IgnoreChecks names the preflight checks whose errors are only warnings.
	IgnoreChecks []string
	// Findings, if set, receives preflight's table as JSON lines.
	Findings io.Writer
	API      kube.API
	// Hardened is --with-security-enhancement. A cluster built with it keeps it.
	Hardened bool
	// Force replaces a Corefile that somebody edited.
	Force bool
	// ReconfigureKubelets lets kk change the kubelets of a cluster that it did not build.
	ReconfigureKubelets bool
	// Only and Skip are the flags of those names.
	Only, Skip []string
}

// New returns the State for a run on c.
func New(c *config.Cluster, o Options) *State {
	s := &State{Cluster: c, Options: o, endpoints: map[string]netip.Addr{}}
	s.API.Prefer = func(h *runtime.Host) bool { return s.IsMember(h) && !s.Leaves(h.Name) }
	return s
}

// Selects reports whether --only and --skip leave a task in.
func (s *State) Selects(module, task string) bool {
	return pipeline.Options{Only: s.Only, Skip: s.Skip}.Selects(module, task)
}

// Host returns what is known of h. It is zero for a host that did not answer.
func (s *State) Host(h *runtime.Host) Host { return s.hosts.Get(h) }

// Note changes what is known of h, after a task has changed the host.
func (s *State) Note(h *runtime.Host, change func(*Host)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	host := s.Host(h)
	change(&host)
	s.hosts.Set(h, host)
}

// Leaves reports whether this run deletes the host of that name.
func (s *State) Leaves(name string) bool {
	return slices.ContainsFunc(s.Leaving, func(h config.Host) bool { return h.Name == name })
}

// Staying returns the file's hosts with a role, or all, but for those that this run deletes.
func (s *State) Staying(role ...string) []config.Host {
	return slices.DeleteFunc(slices.Clone(s.Hosts), func(h config.Host) bool {
		return s.Leaves(h.Name) || len(role) > 0 && !slices.ContainsFunc(role, h.Has)
	})
}

// IsMember reports whether h answers, and is part of the cluster by now.
func (s *State) IsMember(h *runtime.Host) bool { return s.Standing(h) == Member }

// IsNew reports whether h answers, and was no part of the cluster when the run began.
func (s *State) IsNew(h *runtime.Host) bool { return s.Host(h).New }

// HoldsState reports whether h is to run a control plane or etcd.
func (s *State) HoldsState(h *runtime.Host) bool {
	return h.Has(config.RoleControlPlane) || s.RunsEtcd(h.Host)
}

// RunsEtcd reports whether h is to be a member of etcd, under systemd or kubeadm.
func (s *State) RunsEtcd(h config.Host) bool {
	return s.Etcd.Type == config.EtcdKubeadm && h.Has(config.RoleControlPlane) || s.Etcd.Type == config.EtcdKubeKey && h.Has(config.RoleEtcd)
}

// Joins reports whether h is to be a member of the cluster: a node, or a host of etcd.
func (s *State) Joins(h *runtime.Host) bool {
	return h.Has(config.RoleKubernetes) || s.RunsEtcd(h.Host)
}

// FirstMaster selects the host on which kubectl runs: the first healthy control
// plane that belongs to the cluster.
func (s *State) FirstMaster(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	if s.Seed != nil {
		return []*runtime.Host{s.Seed}, nil
	}
	return s.API.FirstMaster(ctx, rt)
}

// The hosts of a cluster.
var (
	Nodes   = task.Role(config.RoleKubernetes)
	Masters = task.Role(config.RoleControlPlane)
	// Workers leaves out those that are control planes too.
	Workers = Nodes.Where(func(h *runtime.Host) bool { return !h.Has(config.RoleControlPlane) })
)

// Group is a set of nodes that is supplied together. Control planes go first, so
// that the workers' transfers overlap with kubeadm init and do not delay it.
type Group struct {
	Hosts task.Selector
	// Suffix ends the names of the group's modules.
	Suffix string
	// Restarts is how many hosts restart a service at once; 0 means all.
	Restarts int
}

// The groups.
var (
	MasterGroup = Group{Hosts: Masters, Restarts: 1}
	NodeGroup   = Group{Hosts: Nodes}
	WorkerGroup = Group{Hosts: Workers, Suffix: "-workers"}
)
