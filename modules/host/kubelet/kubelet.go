// Package kubelet installs the kubelet and the other programs of a node.
package kubelet

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/effect"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	// ConfigPath is where kubeadm writes the kubelet's configuration.
	ConfigPath = "/var/lib/kubelet/config.yaml"
	unitPath   = "/etc/systemd/system/kubelet.service"
	dropInPath = unitPath + ".d/10-kubeadm.conf"
)

// Module installs the programs and the unit. On a new node the unit then waits for kubeadm.
func Module(spec cluster.Spec, stock *supply.Stock, g cluster.Group) pipeline.Module {
	return pipeline.Module{Name: "kubelet" + g.Suffix, Tasks: Tasks(spec, stock, g, "")}
}

// Tasks are those of [Module], for use within another. Their names begin with the prefix.
func Tasks(spec cluster.Spec, stock *supply.Stock, g cluster.Group, prefix string) []task.Task {
	return []task.Task{
		task.RemoteTask{
			Name: prefix + "programs", Desc: "Install kubeadm, the kubelet and the CNI plugins", Hosts: g.Hosts,
			Action: stock.Programs(kube.Scope, "kubeadm", "kubelet", "kubectl", "cni/"), Attempts: 2, Timeout: cluster.TransferTimeout,
		},
		task.RemoteTask{
			Name: prefix + "unit", Desc: "Write the kubelet's unit", Hosts: g.Hosts,
			Action: action.For(func(h *runtime.Host) action.Copies { return unitFiles(&spec.Cluster, h.Host) }),
		},
		task.RemoteTask{
			Name: prefix + "start", Desc: "Enable the kubelet", Hosts: g.Hosts, Parallel: g.Restarts,
			Action: action.Service{
				Name: "kubelet", State: action.Running, Enabled: new(true),
				RestartOn: []string{"/usr/local/bin/kubelet", unitPath, dropInPath}, Scope: kube.Scope,
			},
		},
	}
}

func unitFiles(c *config.Cluster, h config.Host) action.Copies {
	address := h.InternalAddress.String()
	if h.InternalAddressIPv6.IsValid() && len(c.Network.PodCIDRs) > 1 {
		address += "," + h.InternalAddressIPv6.String()
	}
	args := append([]config.Arg{{Name: "node-ip", Value: address}, {Name: "hostname-override", Value: h.Name}}, c.Kubernetes.KubeletArgs...)
	return action.Copies{
		action.Template{Template: templates.KubeletUnit, Dest: unitPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.KubeletDropIn, Data: args, Dest: dropInPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
	}
}

const restartMark = "kubelet/restart"

// Reconfigure edits the kubelet's configuration and restarts it. A mark that
// outlives an interruption stands from before the edit until after the restart.
func Reconfigure(change func(text string) (string, error)) action.Action {
	return action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		edit := action.Edit{Path: ConfigPath, Change: func(text string) (string, error) {
			if text == "" {
				return "", action.ErrNotYet
			}
			return change(text)
		}}
		plan, err := edit.Plan(ctx, h)
		if err != nil {
			return plan, err
		}
		if owed, err := h.Conn().Mark(ctx, restartMark); err != nil || (plan.Apply == nil && owed == "") {
			return action.Plan{}, err
		}
		effect.Announce(ctx, effect.Restart("kubelet"), h.Name)
		return action.Change(plan.Diff+"$ systemctl restart kubelet\n", func(ctx context.Context) error {
			if err := h.Conn().SetMark(ctx, kube.Scope, restartMark, "owed"); err != nil {
				return err
			}
			if err := action.Do(ctx, h, edit); err != nil {
				return err
			}
			if _, err := h.Run(ctx, remote.Command{Args: []string{"systemctl", "restart", "kubelet"}}); err != nil {
				return err
			}
			return h.Conn().SetMark(ctx, kube.Scope, restartMark, "")
		}), nil
	})
}

// Journal shows the end of the kubelet's log, for an error about a node.
func Journal(ctx context.Context, h *runtime.Host) string {
	out, _ := h.Conn().Run(ctx, remote.Command{Script: `journalctl -qn 10 -o cat -u kubelet | cut -c1-400 | sed 's/^/  kubelet: /'`})
	return string(out.Stdout)
}
