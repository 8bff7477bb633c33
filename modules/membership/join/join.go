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
	"github.com/kubekeel/kubekeel/modules/control/kubeadm"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/templates"
)

// Masters joins, one at a time, the control planes that are not nodes yet.
func Masters(s *cluster.State) pipeline.Module {
	hosts := cluster.Masters.Where(func(h *runtime.Host) bool { return s.IsNew(h) && h != s.Seed })
	m := module(s, "join-control-planes", hosts, 1, 1)
	m.Tasks = slices.Concat(
		[]task.Task{task.RemoteTask{Name: "stale", Desc: "Remove the etcd members of reinstalled hosts", Hosts: hosts, Parallel: 1, Action: removeMember(s)}},
		m.Tasks,
		[]task.Task{task.RemoteTask{Name: "settings", Desc: "Write kubeadm's config", Hosts: hosts, Parallel: 1, Action: controlplane.Apply(s)}},
	)
	return m
}

// Workers joins, all at once, the workers that are not nodes yet.
func Workers(s *cluster.State) pipeline.Module {
	return module(s, "join", cluster.Workers.Where(s.IsNew), 0, 2)
}

func module(s *cluster.State, name string, joining task.Selector, parallel, attempts int) pipeline.Module {
	var invite invitation
	master := func(ctx context.Context, rt *runtime.Runtime) ([]*runtime.Host, error) {
		if hosts, err := joining(ctx, rt); len(hosts) == 0 {
			return nil, err
		}
		return s.FirstMaster(ctx, rt)
	}
	issued := task.When(func() bool { return invite.ID != "" })
	return pipeline.Module{
		Name: name,
		Tasks: []task.Task{
			task.RemoteTask{Name: "token", Desc: "Create a join token", Hosts: master, Action: invite.issue(s), Attempts: 5},
			task.RemoteTask{Name: "controllers", Desc: "Wait for the controller manager", Hosts: master, Action: controllersRun(s)},
			task.RemoteTask{Name: "kubeadm", Desc: "Run kubeadm join", Hosts: joining, Action: join(s, &invite), Parallel: parallel, Attempts: attempts},
			task.RemoteTask{Name: "revoke", Desc: "Remove the join token", Hosts: master, Prepare: issued, Action: invite.revoke(s), Attempts: 5},
			task.RemoteTask{Name: "registered", Desc: "Wait for the new nodes", Hosts: master, Action: registered(s, joining)},
		},
	}
}

// controllersRun saves time: a kubelet whose certificate nobody signs yet backs
// off, and then sits out that pause. The controllers start together, and one makes this account.
func controllersRun(s *cluster.State) action.Wait {
	return action.Wait{For: "the controller manager to start", Until: func(ctx context.Context, master *runtime.Host) error {
		account, err := kube.Get[kube.Object](ctx, s.API, master, "--namespace=default", "serviceaccount", "default")
		if err == nil && account == nil {
			err = errors.New("it has not made the default service account")
		}
		return err
	}, Explain: func(ctx context.Context, master *runtime.Host) string {
		return staticpod.Logs(ctx, master, "kube-controller-manager")
	}}
}

// registered is needed because kubeadm returns before the kubelet has made its Node.
func registered(s *cluster.State, joining task.Selector) action.Wait {
	return action.Wait{For: "the new nodes to register", Until: func(ctx context.Context, master *runtime.Host) error {
		found, err := kube.List[kube.Node](ctx, s.API, master, "nodes")
		hosts, _ := joining.Where(s.IsMember)(ctx, master.Runtime())
		for _, h := range hosts {
			if err == nil && (&cluster.Live{Nodes: found}).Node(h.Name) == nil {
				err = fmt.Errorf("%s has not; look at journalctl -u kubelet there", h.Name)
			}
		}
		return err
	}}
}

// folder holds kubeadm's input, in memory, for as long as it runs.
const folder = "/run/kubekeel-join"

var joinScript = sh.Read(scripts, "join")

func join(s *cluster.State, invite *invitation) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		command := "kubeadm join " + s.EndpointName()
		return action.Change("$ "+command+"\n", func(ctx context.Context) error {
			if invite.ID == "" {
				return action.Permanent(fmt.Errorf("there is no token: %w", action.ErrNotYet))
			}
			env, err := input(ctx, s, h, invite)
			if err != nil {
				return err
			}
			if err := prepare(ctx, s, h); err != nil {
				return err
			}
			report.Waiting(ctx, "the kubelet to get its certificate")
			out, err := h.Conn().Run(ctx, remote.Command{Script: joinScript, Args: []string{folder}, Env: env})
			if err != nil {
				return err
			}
			if out.ExitCode != 0 {
				return fmt.Errorf("%w\n%s  Mend the cause, then run the same command again.", &runtime.ExitError{Command: command, Output: out}, kubelet.Journal(ctx, h))
			}
			if h.Has(config.RoleControlPlane) {
				if err := action.Do(ctx, h, staticpod.Await(s)); err != nil {
					return err
				}
			}
			return controlplane.Joined(ctx, s, h)
		}), nil
	})
}

// input renders kubeadm's two files, as the environment of joinScript.
func input(ctx context.Context, s *cluster.State, h *runtime.Host, invite *invitation) ([]string, error) {
	data := struct {
		nodes.Registration
		Discovery, Server, CA string
		Token                 secret.Value
		ControlPlane          *netip.AddrPort
	}{nodes.Register(s.Cluster, h.Host), folder + "/discovery.yaml", "https://" + s.EndpointName(), invite.CA, invite.token(), nil}
	if h.Has(config.RoleControlPlane) {
		data.ControlPlane = new(netip.AddrPortFrom(h.InternalAddress, uint16(s.APIPort())))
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
func prepare(ctx context.Context, s *cluster.State, h *runtime.Host) error {
	known := s.Live.Node(h.Name) != nil || s.Host(h).Phase == cluster.Joining
	if !known && !h.Has(config.RoleControlPlane) {
		return s.Enter(ctx, h, cluster.Joining)
	}
	masters, err := s.FirstMaster(ctx, h.Runtime())
	if err != nil {
		return err
	}
	if err := s.Enter(ctx, h, cluster.Joining); err != nil {
		return err
	}
	if h.Has(config.RoleControlPlane) {
		err = prepareMaster(ctx, s, h, masters[0])
	} else {
		_, err = h.Run(ctx, remote.Command{Args: []string{"systemctl", "stop", "kubelet"}})
	}
	if err != nil {
		return err
	}
	return nodes.Forget(ctx, s.API, masters[0], h.Name)
}
