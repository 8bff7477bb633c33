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
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
)

// Check holds what its modules find.
type Check struct {
	want         plan.Cluster
	api          kube.API
	store        etcd.Store
	pods         staticpod.Pods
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

func module(name string, t task.Task) pipeline.Module {
	return pipeline.Module{Name: name, Required: true, Tasks: []task.Task{t}}
}

// Questions fill the Check. They only look.
func (c *Check) Questions(want plan.Cluster, api kube.API, store etcd.Store, pods staticpod.Pods) []pipeline.Module {
	unasked := errors.New("there is no host to ask")
	c.want, c.api, c.store, c.pods = want, api, store, pods
	c.etcdErr, c.apiErr = unasked, unasked
	members := cluster.Masters.Where(want.WasMember)
	return []pipeline.Module{
		c.certificates.Module(),
		module("control-planes", task.RemoteTask{Name: "ask", Desc: "Ask each control plane", Hosts: members, Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			c.serving.Set(h, pods.Serving(ctx, h))
			return nil
		})}),
		module("etcd", cluster.Decide("ask", "Ask etcd", c.askEtcd)),
		module("api", task.RemoteTask{Name: "ask", Desc: "Ask the API", Hosts: c.Master, Action: action.Look(c.askAPI)}),
	}
}

// Master selects the host on which kubectl runs, or none if no control plane answers.
func (c *Check) Master(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
	seen, err := cluster.Masters.Where(c.want.Answers)(ctx, rt)
	if len(seen) == 0 {
		return nil, err
	}
	return c.api.FirstMaster(ctx, rt)
}

func (c *Check) askEtcd(ctx context.Context, rt *runtime.Runtime) error {
	var via *runtime.Host
	if c.members, via, c.etcdErr = c.store.Read(ctx, rt); via != nil {
		// A member that is left out has its problem in members.
		c.statuses, _ = c.store.Statuses(ctx, via, true)
	}
	return nil
}

func (c *Check) askAPI(ctx context.Context, master *runtime.Host) error {
	api := c.api.On(master)
	var o objects
	var g errgroup.Group
	g.Go(func() (err error) {
		o.nodes, err = api.Nodes(ctx)
		return err
	})
	g.Go(func() (err error) {
		o.workloads, err = kube.List[kube.Workload](ctx, api, kube.Deployments, kube.DaemonSets)
		return err
	})
	g.Go(func() (err error) {
		o.services, err = kube.List[kube.Service](ctx, api, kube.Services)
		return err
	})
	g.Go(func() (err error) {
		o.proxy, err = kube.Get[kube.ConfigMap](ctx, api, kube.ProxyConfig)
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
