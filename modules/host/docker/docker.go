// Package docker moves an adopted node's pods from Docker to containerd. Docker, and its other containers, keep running.
package docker

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/host/kubelet"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Move is that of an upgrade's nodes.
type Move struct {
	Want     plan.Cluster
	API      kube.API
	Stock    *supply.Stock
	Kubelets kubelet.Kubelets
	Pods     staticpod.Pods
	Roll     *roll.Roll
}

func (m Move) runsPods(h *runtime.Host) bool { return m.Want.Found.Host(h.Name).Docker }

var (
	lendScript    = containerd.Images + sh.Read(scripts, "lend")
	lackingScript = containerd.Images + sh.Read(scripts, "lacking")
	copyScript    = containerd.Images + sh.Read(scripts, "copy")
	leaveScript   = sh.Flush + sh.Read(scripts, "leave")
	returnScript  = sh.Read(scripts, "return")
)

// Images gives each runtime what the other has. The control plane and kube-proxy are upgraded before
// any node moves, and a site without a registry could not pull its workloads' images again.
func (m Move) Images() pipeline.Module {
	nodes := cluster.Nodes.Where(m.runsPods)
	return pipeline.Module{Name: "docker-images", Tasks: []task.Task{
		task.RemoteTask{Name: "copy", Desc: "Copy Docker's images to containerd", Hosts: nodes, Action: action.Func(m.copyImages), Timeout: cluster.TransferTimeout},
		task.RemoteTask{Name: "lend", Desc: "Give Docker the new release's images", Hosts: nodes, Action: action.For(m.lend), Timeout: cluster.TransferTimeout},
	}}
}

func (m Move) lend(h *runtime.Host) action.Action {
	args := []string{m.Want.Socket()}
	pullsItself := m.Want.Pulls() && m.Want.SkipPull
	for _, item := range m.Stock.Needs(h, m.Want.Versions) {
		if item.Kind == artifact.KindImage && item.Part == artifact.Node && !pullsItself {
			args = append(args, m.Want.ImageName(item))
		}
	}
	return action.Func(func(context.Context, *runtime.Host) (action.Plan, error) {
		return action.Change("load "+strings.Join(args[1:], "\nload ")+"\n", func(ctx context.Context) error {
			_, err := h.Run(ctx, remote.Command{Script: lendScript, Args: args})
			return err
		}), nil
	})
}

func (m Move) copyImages(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	out, err := h.Run(ctx, remote.Command{Script: lackingScript, Args: []string{m.Want.Socket()}})
	names := strings.Fields(string(out.Stdout))
	if err != nil || len(names) == 0 {
		return action.Plan{}, err
	}
	return action.Change("copy "+strings.Join(names, "\ncopy ")+"\n", func(ctx context.Context) error {
		_, err := h.Run(ctx, remote.Command{Script: copyScript, Args: append([]string{m.Want.Socket()}, names...)})
		return err
	}), nil
}

// Tasks move those of the hosts that need it. They follow the drain, and kk's containerd.
func (m Move) Tasks(hosts task.Selector) []task.Task {
	moving := hosts.Where(m.runsPods)
	return []task.Task{
		// Pods that have come from other nodes have brought theirs.
		task.RemoteTask{Name: "docker-images", Desc: "Copy Docker's last images", Hosts: moving, Action: action.Func(m.copyImages), Timeout: cluster.TransferTimeout},
		task.RemoteTask{Name: "docker", Desc: "Move the pods to containerd", Hosts: moving, Action: action.Func(m.leave), Timeout: roll.Timeout},
		task.RemoteTask{Name: "docker-socket", Desc: "Tell kubeadm of the node's runtime", Hosts: hosts.Where(m.Want.Converts), Action: action.Func(m.annotate), Attempts: 5},
		task.RemoteTask{Name: "cri-dockerd", Desc: "Stop cri-dockerd", Hosts: hosts.Where(m.Want.Converts), Action: action.Command{
			Unless: `! systemctl -q is-active cri-docker.service`,
			Script: `systemctl -q disable --now cri-docker.socket 2>/dev/null; systemctl -q disable --now cri-docker.service`,
		}},
	}
}

func (m Move) leave(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	effect.Announce(ctx, effect.Restart("every pod, under containerd,"), h.Name)
	run := func(script string) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := h.Run(ctx, remote.Command{Script: script, Args: []string{m.Want.Socket()}})
			return err
		}
	}
	part := m.Kubelets.Part(h)
	part.Name, part.Undo = "the move to containerd", run(returnScript)
	if h.Has(config.RoleControlPlane) {
		knowsNode, kubeletWorks := part.Gate, part.Works
		part.Gate = func(ctx context.Context) error { return cmp.Or(m.Pods.CanSpareAll(ctx, h), knowsNode(ctx)) }
		part.Works = func(ctx context.Context) error {
			if err := action.Do(ctx, h, m.Pods.Await()); err != nil {
				return err
			}
			return kubeletWorks(ctx)
		}
	}
	return action.Change("end the pods under Docker, and restart the kubelet with containerd\n", func(ctx context.Context) error {
		return m.Roll.Change(ctx, h, part, run(leaveScript))
	}), nil
}

// socketAnnotation is where kubeadm before 1.34 keeps a node's runtime.
const socketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"

func (m Move) annotate(ctx context.Context, h *runtime.Host) (plan action.Plan, err error) {
	err = m.API.OnFirstMaster(ctx, h.Runtime(), func(master *runtime.Host) error {
		c := m.API.On(master)
		node, err := nodes.Read(ctx, c, h.Name)
		if err == nil && strings.Contains(node.Metadata.Annotations[socketAnnotation], "cri-dockerd") {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, socketAnnotation, m.Want.Kubernetes.ContainerRuntimeEndpoint)
			plan = action.Change("set the node's "+socketAnnotation+"\n", func(ctx context.Context) error { return c.Patch(ctx, kube.Nodes.Named(h.Name), patch) })
		}
		return err
	})
	return plan, err
}
