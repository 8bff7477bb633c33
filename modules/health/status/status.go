// Package status looks at a cluster and says whether it is healthy. What does not
// answer is a finding, never a failure.
package status

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
)

// Check holds what its modules find.
type Check struct {
	s            *cluster.State
	certificates certs.Inventory
	serving      task.PerHost[error]

	members  etcd.Members
	statuses []etcd.Status
	etcdErr  error

	// objects is nil when the API did not answer.
	objects *objects
	apiErr  error
}

type objects struct {
	nodes     []kube.Node
	workloads []kube.Workload
	services  []kube.Service
	// proxy is nil in a cluster without kube-proxy.
	proxy *kube.ConfigMap
}

// New returns a Check that has yet to look.
func New(s *cluster.State) *Check {
	unasked := errors.New("there is no host to ask")
	return &Check{s: s, etcdErr: unasked, apiErr: unasked}
}

// Survey looks at the hosts.
func (c *Check) Survey() pipeline.Module { return module("survey", cluster.LookAtHosts(c.s)) }

func module(name string, t task.Task) pipeline.Module {
	return pipeline.Module{Name: name, Required: true, Tasks: []task.Task{t}}
}

// Questions follow the survey, and only look.
func (c *Check) Questions() []pipeline.Module {
	s := c.s
	members := cluster.Masters.Where(s.IsMember)
	return []pipeline.Module{
		c.certificates.Module(),
		module("control-planes", task.RemoteTask{Name: "ask", Desc: "Ask each control plane", Hosts: members, Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			c.serving.Set(h, staticpod.Serving(ctx, s, h))
			return nil
		})}),
		module("etcd", cluster.Decide("ask", "Ask etcd", c.askEtcd)),
		module("api", task.RemoteTask{Name: "ask", Desc: "Ask the API", Hosts: c.Master, Action: action.Look(c.askAPI)}),
	}
}

// Master selects the host on which kubectl runs, or none if no control plane answers.
func (c *Check) Master(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	seen, err := cluster.Masters.Where(func(h *runtime.Host) bool { return c.s.Host(h).Seen })(ctx, rt)
	if len(seen) == 0 {
		return nil, err
	}
	return c.s.FirstMaster(ctx, rt)
}

func (c *Check) askEtcd(ctx context.Context, rt *runtime.Runtime) error {
	var via *runtime.Host
	if c.members, via, c.etcdErr = etcd.Read(ctx, c.s, rt); via != nil {
		// A member that is left out has its problem in members.
		c.statuses, _ = etcd.Statuses(ctx, c.s, via, true)
	}
	return nil
}

func (c *Check) askAPI(ctx context.Context, master *runtime.Host) error {
	var o objects
	var g errgroup.Group
	g.Go(func() (err error) {
		o.nodes, err = kube.List[kube.Node](ctx, c.s.API, master, "nodes")
		return err
	})
	g.Go(func() (err error) {
		o.workloads, err = kube.List[kube.Workload](ctx, c.s.API, master, "deployments,daemonsets", "--all-namespaces")
		return err
	})
	g.Go(func() (err error) {
		o.services, err = kube.List[kube.Service](ctx, c.s.API, master, "services", "--all-namespaces")
		return err
	})
	g.Go(func() (err error) {
		o.proxy, err = kube.Get[kube.ConfigMap](ctx, c.s.API, master, "--namespace=kube-system", "configmap", "kube-proxy")
		return err
	})
	if c.apiErr = g.Wait(); c.apiErr == nil {
		c.objects = &o
	}
	return nil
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
