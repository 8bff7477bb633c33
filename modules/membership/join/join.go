// Package join adds hosts to the cluster with kubeadm join.
package join

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/templates"
)

// Joins are those of one run.
type Joins struct {
	want   plan.Cluster
	now    *progress.Hosts
	api    kube.API
	store  etcd.Store
	pods   staticpod.Pods
	planes controlplane.Planes
}

// New returns the Joins of a run.
func New(want plan.Cluster, now *progress.Hosts, api kube.API, store etcd.Store, pods staticpod.Pods, planes controlplane.Planes) Joins {
	return Joins{want, now, api, store, pods, planes}
}

// Masters joins, one at a time, the control planes that are not nodes yet.
func (j Joins) Masters() pipeline.Module {
	hosts := cluster.Masters.Where(func(h *runtime.Host) bool { return j.want.IsNew(h) && !j.want.IsSeed(h) })
	m := j.module("join-control-planes", hosts, 1, 1)
	m.Tasks = slices.Concat(
		[]task.Task{task.RemoteTask{Name: "stale", Desc: "Remove the etcd members of reinstalled hosts", Hosts: hosts, Parallel: 1, Action: j.removeMember()}},
		m.Tasks,
		[]task.Task{task.RemoteTask{Name: "settings", Desc: "Write kubeadm's config", Hosts: hosts, Parallel: 1, Action: j.planes.Apply()}},
	)
	return m
}

// Workers joins, all at once, the workers that are not nodes yet.
func (j Joins) Workers() pipeline.Module {
	return j.module("join", cluster.Workers.Where(j.want.IsNew), 0, 2)
}

func (j Joins) module(name string, joining task.Selector, parallel, attempts int) pipeline.Module {
	var invite invitation
	master := func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		if hosts, err := joining(ctx, rt); len(hosts) == 0 {
			return nil, err
		}
		return j.api.FirstMaster(ctx, rt)
	}
	issued := task.When(func() bool { return invite.ID != "" })
	return pipeline.Module{
		Name: name,
		Tasks: []task.Task{
			task.RemoteTask{Name: "token", Desc: "Create a join token", Hosts: master, Action: invite.issue(j.api), Attempts: 5},
			task.RemoteTask{Name: "controllers", Desc: "Wait for the controller manager", Hosts: master, Action: j.controllersRun()},
			task.RemoteTask{Name: "kubeadm", Desc: "Run kubeadm join", Hosts: joining, Action: j.join(&invite), Parallel: parallel, Attempts: attempts},
			task.RemoteTask{Name: "revoke", Desc: "Remove the join token", Hosts: master, Prepare: issued, Action: invite.revoke(j.api), Attempts: 5},
			task.RemoteTask{Name: "registered", Desc: "Wait for the new nodes", Hosts: master, Action: j.registered(joining)},
		},
	}
}

// controllersRun saves time: a kubelet whose certificate nobody signs yet backs
// off, and then sits out that pause. The controllers start together, and one makes this account.
func (j Joins) controllersRun() kube.Wait {
	account := kube.Ref{GroupVersion: "v1", Plural: "serviceaccounts", Namespace: "default", Name: "default"}
	return kube.Wait{
		API: j.api, For: "the controller manager to start", On: []kube.Ref{account},
		Until: func(ctx context.Context, c kube.Client) error {
			found, err := kube.Get[kube.Object](ctx, c, account)
			if err == nil && found == nil {
				err = errors.New("it has not made the default service account")
			}
			return err
		},
		Explain: func(ctx context.Context, master *runtime.Host) string {
			return staticpod.Logs(ctx, master, "kube-controller-manager")
		},
	}
}

// registered is needed because kubeadm returns before the kubelet has made its Node.
func (j Joins) registered(joining task.Selector) action.Action {
	return action.For(func(master *runtime.Host) kube.Wait {
		return kube.Wait{API: j.api, For: "the new nodes to register", On: []kube.Ref{kube.Nodes}, Until: func(ctx context.Context, c kube.Client) error {
			found, err := c.Nodes(ctx)
			hosts, _ := joining.Where(j.now.IsMember)(ctx, master.Runtime())
			for _, h := range hosts {
				if err == nil && found.Named(h.Name) == nil {
					err = fmt.Errorf("%s has not; look at journalctl -u kubelet there", h.Name)
				}
			}
			return err
		}}
	})
}

// folder holds kubeadm's input, in memory, for as long as it runs.
const folder = "/run/kubekeel-join"

var joinScript = sh.Read(scripts, "join")

func (j Joins) join(invite *invitation) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		command := "kubeadm join " + j.want.EndpointName()
		return action.Change("$ "+command+"\n", func(ctx context.Context) error {
			if invite.ID == "" {
				return action.Permanent(fmt.Errorf("there is no token: %w", action.ErrNotYet))
			}
			env, err := input(ctx, j.want.Spec, h, invite)
			if err != nil {
				return err
			}
			if err := j.prepare(ctx, h); err != nil {
				return err
			}
			report.Waiting(ctx, "the kubelet to get its certificate")
			if err := kubeadm.Watched(ctx, h, j.pods.Watcher(), command, remote.Command{Script: joinScript, Args: []string{folder}, Env: env}); err != nil {
				return err
			}
			if h.Has(config.RoleControlPlane) {
				if err := action.Do(ctx, h, j.pods.Await()); err != nil {
					return err
				}
			}
			return j.planes.Joined(ctx, h)
		}), nil
	})
}

// input renders kubeadm's two files, as the environment of joinScript.
func input(ctx context.Context, spec cluster.Spec, h *runtime.Host, invite *invitation) ([]string, error) {
	data := struct {
		nodes.Registration
		Discovery, Server, CA string
		Token                 secret.Value
		ControlPlane          *netip.AddrPort
		Patches               string
	}{nodes.Register(&spec.Cluster, h.Host), folder + "/discovery.yaml", "https://" + spec.EndpointName(), invite.CA, invite.token(), nil, spec.Patches(h.Host)}
	if h.Has(config.RoleControlPlane) {
		data.ControlPlane = new(netip.AddrPortFrom(h.InternalAddress, uint16(spec.APIPort())))
	}
	text, err := action.Template{Template: templates.KubeadmJoin, Data: data}.Render()
	if err != nil {
		return nil, err
	}
	discovery, err := action.Template{Template: templates.JoinDiscovery, Data: data}.Render()
	return []string{"CONFIG=" + kubeadm.Timeouts(ctx) + string(text), "DISCOVERY=" + string(discovery)}, err
}

// prepare makes way for a host that was reinstalled or whose join was cut off:
// kubeadm refuses the name of a node that still looks Ready.
func (j Joins) prepare(ctx context.Context, h *runtime.Host) error {
	known := j.want.Live.Node(h.Name) != nil || j.now.Host(h).Phase == survey.Joining
	if !known && !h.Has(config.RoleControlPlane) {
		return j.now.Enter(ctx, h, survey.Joining)
	}
	masters, err := j.api.FirstMaster(ctx, h.Runtime())
	if err != nil {
		return err
	}
	if err := j.now.Enter(ctx, h, survey.Joining); err != nil {
		return err
	}
	if h.Has(config.RoleControlPlane) {
		err = j.prepareMaster(ctx, h, masters[0])
	} else {
		_, err = h.Run(ctx, remote.Command{Args: []string{"systemctl", "stop", "kubelet"}})
	}
	if err != nil {
		return err
	}
	return nodes.Forget(ctx, j.api, masters[0], h.Name)
}
