// Package status looks at a cluster and says whether it is healthy. What does not
// answer is a finding, never a failure.
package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/health/vitals"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Check holds what its modules find.
type Check struct {
	Parts
	want         plan.Cluster
	certificates certs.Inventory
	hosts        task.PerHost[vitals.Findings]
	tables       task.PerHost[process.Table]
	planes       task.PerHost[plane]
	paths        task.PerHost[vitals.Findings]

	members  etcd.Members
	statuses []etcd.Status
	etcdErr  error

	// objects is nil when the API did not answer.
	objects *objects
	apiErr  error
}

// Parts are the subjects that a Check asks.
type Parts struct {
	Now   *progress.Hosts
	API   kube.API
	Store etcd.Store
	Pods  staticpod.Pods
}

// plane is what a control plane's components say of themselves.
type plane struct {
	// answers are in the order of [cluster.Components], and nil for the healthy.
	answers []error
	// probes says why the API server turns away the kubelet's, if it does.
	probes error
}

// hurry leaves a component two seconds to answer, so that a cluster that is down is told of within ten.
const hurry = 0.4

func module(name string, tasks ...task.Task) pipeline.Module {
	return pipeline.Module{Name: name, Required: true, Tasks: tasks}
}

func (c *Check) begin(want plan.Cluster, parts Parts) {
	unasked := errors.New("there is no host to ask")
	c.want, c.Parts, c.etcdErr, c.apiErr = want, parts, unasked, unasked
}

// Questions fill the Check. They only look.
func (c *Check) Questions(want plan.Cluster, parts Parts) []pipeline.Module {
	c.begin(want, parts)
	members := task.Selector(task.AllHosts).Where(c.Now.IsMember)
	return []pipeline.Module{
		c.certificates.Module(),
		module("hosts", task.RemoteTask{Name: "read", Desc: "Look at the units and the settings", Hosts: members, Action: action.Look(c.readHost)}),
		module("control-planes", task.RemoteTask{Name: "ask", Desc: "Ask each control plane", Hosts: cluster.Masters.Where(c.Now.IsMember), Action: action.Look(c.askPlane)}),
		module("etcd", cluster.Decide("ask", "Ask etcd", c.askEtcd)),
		module("api",
			cluster.Decide("ask", "Ask the API", c.askAPI),
			task.RemoteTask{Name: "paths", Desc: "Go the way of a pod's traffic", Hosts: members, Action: action.Look(c.tryPath)},
		),
	}
}

// hostsAtOnce is the engine's default.
const hostsAtOnce = 64

// askAll does the work of [Check.Questions], from within another task.
func (c *Check) askAll(ctx context.Context, rt *runtime.Runtime) error {
	var g errgroup.Group
	g.Go(func() error { return c.onMembers(ctx, rt, c.certificates.Read, c.readHost, c.askPlane) })
	g.Go(func() error { return c.askEtcd(ctx, rt) })
	g.Go(func() error { return cmp.Or(c.askAPI(ctx, rt), c.onMembers(ctx, rt, c.tryPath)) })
	return g.Wait()
}

func (c *Check) onMembers(ctx context.Context, rt *runtime.Runtime, looks ...func(context.Context, *runtime.Host) error) error {
	var g errgroup.Group
	g.SetLimit(hostsAtOnce)
	for _, h := range slices.DeleteFunc(rt.Hosts(), func(h *runtime.Host) bool { return !c.Now.IsMember(h) }) {
		for _, look := range looks {
			g.Go(func() error { return look(ctx, h) })
		}
	}
	return g.Wait()
}

func (c *Check) readHost(ctx context.Context, h *runtime.Host) error {
	reading, err := vitals.Read(ctx, c.want.Spec, h)
	c.hosts.Set(h, reading.Findings)
	c.tables.Set(h, reading.Table)
	return err
}

func (c *Check) askPlane(ctx context.Context, h *runtime.Host) error {
	if !h.Has(config.RoleControlPlane) {
		return nil
	}
	ctx = deadline.Hurry(ctx, hurry)
	p := plane{answers: make([]error, len(cluster.Components))}
	var all sync.WaitGroup
	for i, name := range cluster.Components {
		all.Go(func() { p.answers[i] = c.Pods.Answers(ctx, h, name) })
	}
	all.Go(func() { p.probes = c.Pods.AdmitsProbes(ctx, h) })
	all.Wait()
	c.planes.Set(h, p)
	return nil
}

// Master selects the host on which kubectl runs, or none if no control plane answers.
func (c *Check) Master(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	seen, err := cluster.Masters.Where(c.want.Answers)(ctx, rt)
	if len(seen) == 0 {
		return nil, err
	}
	return c.API.FirstMaster(deadline.Hurry(ctx, hurry), rt)
}

func (c *Check) askEtcd(ctx context.Context, rt *runtime.Runtime) error {
	c.members, c.statuses, c.etcdErr = c.Store.Describe(deadline.Hurry(ctx, hurry), rt)
	return nil
}

func (c *Check) askAPI(ctx context.Context, rt *runtime.Runtime) error {
	masters, _ := c.Master(ctx, rt) // without one, the API is unasked
	if c.objects = nil; len(masters) == 0 {
		return nil
	}
	api := c.API.On(masters[0])
	// Lists may take long in a large cluster, so a short question comes first.
	if _, c.apiErr = kube.Get[kube.Service](deadline.Hurry(ctx, 0.1), api, kube.Services.In("default").Named("kubernetes")); c.apiErr == nil {
		c.objects, c.apiErr = readObjects(ctx, api)
	}
	return nil
}

func (c *Check) tryPath(ctx context.Context, h *runtime.Host) error {
	var found vitals.Findings
	if c.objects != nil && h.Has(config.RoleKubernetes) && c.hasPodNetwork() {
		found = c.walk(ctx, h, c.objects)
	}
	c.paths.Set(h, found)
	return nil
}

// hasPodNetwork is false while that is left to the user, and no node is Ready.
func (c *Check) hasPodNetwork() bool {
	return !c.want.PodNetwork().LeftToUser || slices.ContainsFunc(c.objects.nodes, func(n kube.Node) bool { return n.Ready() == nil })
}

// brief returns one line: for a command that failed, the last that it printed.
func brief(err error) string {
	text := strings.ReplaceAll(err.Error(), action.ErrNotYet.Error()+": ", "")
	if exit, ok := errors.AsType[*runtime.ExitError](err); ok && len(exit.Output.Stderr) > 0 {
		text = strings.TrimSpace(string(exit.Output.Stderr))
		return text[strings.LastIndexByte(text, '\n')+1:]
	}
	return strings.Join(strings.Split(text, "\n"), "; ")
}
