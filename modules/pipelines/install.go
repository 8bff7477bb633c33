// Package pipelines lists the modules of each operation, and their order.
package pipelines

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/hooks"
	"github.com/kubekeel/kubekeel/modules/host/hostos"
	"github.com/kubekeel/kubekeel/modules/host/packages"
	"github.com/kubekeel/kubekeel/modules/host/preflight"
	"github.com/kubekeel/kubekeel/modules/membership/join"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/services/dns"
	"github.com/kubekeel/kubekeel/modules/services/metallb"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/runtime"
)

// install holds what the operations that bring hosts into a cluster share.
type install struct {
	*operation.Operation
	s         *cluster.State
	preflight *preflight.Checks
	dns       *dns.DNS
	balancer  *metallb.MetalLB
	// look adds a check.
	look func(pipeline.Module, ...operation.Check) operation.Check
	// hosts, if set, limits what prepares a host.
	hosts func(*runtime.Host) bool
}

func newInstall(name string, s *cluster.State, checks *preflight.Checks) *install {
	op := &operation.Operation{Name: name}
	return &install{Operation: op, s: s, preflight: checks, dns: dns.New(s), balancer: metallb.New(s), look: op.Check}
}

// checkCluster returns all its checks, and the one that decides whether MetalLB is kk's to install.
func (in *install) checkCluster(surveyed operation.Check) (all []operation.Check, balancer operation.Check) {
	balancer = in.look(in.balancer.Check(), surveyed)
	return []operation.Check{
		in.look(join.Check(in.s), surveyed), in.look(etcd.Check(in.s), surveyed), in.look(in.dns.Check(), surveyed), balancer,
	}, balancer
}

// checkSupply returns its checks, of which the first lists what the hosts lack.
func (in *install) checkSupply(after ...operation.Check) []operation.Check {
	listed := in.look(cluster.Supply(in.s), after...)
	return []operation.Check{listed, in.look(limit(packages.Check(in.s), in.hosts), listed), in.look(registry.Check(in.s), listed)}
}

// checkAll returns the check that lists what the hosts lack.
func (in *install) checkAll(survey pipeline.Module) operation.Check {
	_, balancer := in.checkCluster(in.look(in.preflight.Guard(survey)))
	return in.checkSupply(in.look(in.preflight.Module(), balancer))[0]
}

// prepareHosts returns the hooks, after which programs may arrive, and the
// operating system and the registry, after which they may start.
func (in *install) prepareHosts(claimed operation.Change, more ...operation.Change) (hooked, prepared, pushed operation.Change) {
	hooked = in.Change(limit(in.preInstall(), in.hosts), claimed)
	installed := in.Change(limit(packages.Install(in.s), in.hosts), hooked)
	system := hostos.Module(in.s)
	// The checks that had to wait for it precede all that listens on a port.
	system.Tasks = append(system.Tasks, in.preflight.Again())
	prepared = in.Change(limit(system, in.hosts), append(more, installed)...)
	return hooked, prepared, in.Change(registry.Push(in.s), prepared)
}

// preInstall runs the hooks and then looks again, since they may have installed containerd.
func (in *install) preInstall() pipeline.Module {
	m := hooks.PreInstall(in.s.Cluster)
	if len(m.Tasks) > 0 {
		m.Tasks = append(m.Tasks, cluster.LookAtHosts(in.s))
	}
	return m
}

func limit(m pipeline.Module, hosts func(*runtime.Host) bool) pipeline.Module {
	m.Limit = hosts
	return m
}

// surveyAndMend is the survey of an operation that asks the API. It first finishes
// a restart that an earlier run began, or refuses a selection that leaves that out.
func surveyAndMend(s *cluster.State, expect cluster.Expect) pipeline.Module {
	var mends []task.Task
	for _, t := range []task.RemoteTask{etcd.Resume(s), staticpod.Resume(s)} {
		if !s.Selects("survey", t.Name) {
			t.Action = action.Look(func(context.Context, *runtime.Host) error {
				return operation.LeftOut("survey/"+t.Name, "finishes an interrupted restart")
			})
		}
		mends = append(mends, t)
	}
	return cluster.Survey(s, expect, mends...)
}
