// Package join adds hosts to the cluster with kubeadm join.
package join

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kubelet"
	"github.com/kubekeel/kubekeel/modules/nodes"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/templates"
)

// Workers joins, all at once, the workers that are not nodes yet.
func Workers(s *cluster.State) pipeline.Module {
	var invite invitation
	joining := cluster.Workers.Where(func(h *runtime.Host) bool {
		return s.Host(h).Seen && (s.Standing(h) != cluster.Member || s.Live.Node(h.Name) == nil)
	})
	anyJoining := func(ctx context.Context, master *runtime.Host) (bool, error) {
		hosts, err := joining(ctx, master.Runtime())
		return len(hosts) > 0, err
	}
	issued := task.When(func() bool { return invite.ID != "" })
	return pipeline.Module{
		Name: "join",
		Tasks: []task.Task{
			task.RemoteTask{Name: "token", Desc: "Create a join token", Hosts: s.FirstMaster, Prepare: anyJoining, Action: invite.issue(s), Attempts: 5},
			task.RemoteTask{Name: "kubeadm", Desc: "Run kubeadm join", Hosts: joining, Action: join(s, &invite), Attempts: 2},
			task.RemoteTask{Name: "revoke", Desc: "Remove the join token", Hosts: s.FirstMaster, Prepare: issued, Action: invite.revoke(s), Attempts: 5},
		},
	}
}

// folder holds kubeadm's input, in memory, for as long as it runs.
const folder = "/run/kubekeel-join"

// joinScript first clears what an earlier attempt left, so it can follow itself.
const joinScript = `systemctl stop kubelet || exit
rm -rf "$1" /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /var/lib/kubelet/pki
trap 'rm -rf "$1" /etc/kubernetes/bootstrap-kubelet.conf' EXIT
mkdir -m 700 "$1" && printf %s "$CONFIG" >"$1/config.yaml" && printf %s "$DISCOVERY" >"$1/discovery.yaml" || exit
unset CONFIG DISCOVERY
kubeadm join --config "$1/config.yaml"`

func join(s *cluster.State, invite *invitation) action.Action {
	return action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		command := "kubeadm join " + s.EndpointName()
		return action.Change("$ "+command+"\n", func(ctx context.Context) error {
			if invite.ID == "" {
				return action.Permanent(fmt.Errorf("there is no token: %w", action.ErrNotYet))
			}
			env, err := input(s, h, invite)
			if err != nil {
				return err
			}
			if err := removeStaleNode(ctx, s, h); err != nil {
				return err
			}
			if err := s.Enter(ctx, h, cluster.Joining); err != nil {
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
			return s.Enter(ctx, h, cluster.Joined)
		}), nil
	})
}

// input renders kubeadm's two files, as the environment of joinScript.
func input(s *cluster.State, h *runtime.Host, invite *invitation) ([]string, error) {
	data := struct {
		nodes.Registration
		Discovery, Server, CA string
		Token                 secret.Value
	}{nodes.Register(s.Cluster, h.Host), folder + "/discovery.yaml", "https://" + s.EndpointName(), invite.CA, invite.token()}
	config, err := action.Template{Template: templates.KubeadmJoin, Data: data}.Render()
	if err != nil {
		return nil, err
	}
	discovery, err := action.Template{Template: templates.JoinDiscovery, Data: data}.Render()
	return []string{"CONFIG=" + string(config), "DISCOVERY=" + string(discovery)}, err
}

// removeStaleNode makes way for a host that was reinstalled or whose join was
// cut off: kubeadm refuses the name of a node that still looks Ready.
func removeStaleNode(ctx context.Context, s *cluster.State, h *runtime.Host) error {
	if s.Live.Node(h.Name) == nil && s.Host(h).Phase != cluster.Joining {
		return nil
	}
	if _, err := h.Run(ctx, remote.Command{Args: []string{"systemctl", "stop", "kubelet"}}); err != nil {
		return err
	}
	masters, err := s.FirstMaster(ctx, h.Runtime())
	if err != nil {
		return err
	}
	return action.Do(ctx, masters[0], kube.Delete{API: s.API, Objects: []string{"node/" + h.Name}})
}

// Check refuses a host whose name is that of a node at another address.
func Check(s *cluster.State) pipeline.Module {
	return pipeline.Module{
		Name:     "names",
		Required: true,
		Tasks: []task.Task{
			task.RemoteTask{Name: "check", Desc: "Check the nodes' names", Hosts: cluster.Nodes, Action: action.Look(func(_ context.Context, h *runtime.Host) error {
				node := s.Live.Node(h.Name)
				if node == nil || len(node.InternalIPs()) == 0 || slices.Contains(node.InternalIPs(), h.InternalAddress) {
					return nil
				}
				return refusal.New("Give the host another name or its old address, or remove that node first with kk delete node.",
					"the cluster has a node %s at %s, and the file puts it at %s", h.Name, node.InternalIPs()[0], h.InternalAddress)
			})},
		},
	}
}
