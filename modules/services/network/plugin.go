package network

import (
	"context"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Plugin installs Calico, Flannel or Cilium at the State's version, or brings it
// to that version. The nodes must have its images.
func Plugin(s *cluster.State) pipeline.Module {
	m := pipeline.Module{Name: "network"}
	switch s.Network.Plugin {
	case config.PluginCalico:
		m.Tasks = calicoTasks(s)
	case config.PluginFlannel:
		m.Tasks = []task.Task{
			apply(s, "Deploy Flannel", flannelManifest),
			ready(s, "Wait for Flannel", "kube-flannel", "daemonset/kube-flannel-ds"),
		}
	case config.PluginCilium:
		m.Tasks = ciliumTasks(s)
	}
	return m
}

// Check refuses a plugin that could not start. It reads the artifact, and no host.
func Check(s *cluster.State) error {
	var render renderer
	switch s.Network.Plugin {
	case config.PluginCalico:
		render = calicoManifest
	case config.PluginFlannel:
		render = flannelManifest
	default:
		return nil
	}
	if s.Kubernetes.DisableKubeProxy {
		return refusal.Input("Remove kubernetes.disableKubeProxy, or set network.plugin to cilium, which replaces kube-proxy.",
			"%s reaches the API server through kube-proxy, which the file turns off", s.Network.Plugin)
	}
	_, err := render(s)
	return err
}

type renderer func(*cluster.State) (action.Copy, error)

func apply(s *cluster.State, desc string, render renderer) task.Task {
	return task.RemoteTask{
		Name: "apply", Desc: desc, Hosts: s.FirstMaster, Attempts: 5,
		Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
			file, err := render(s)
			if err != nil {
				return action.Plan{}, err
			}
			return kube.Apply{API: s.API, Manifest: file}.Plan(ctx, h)
		}),
	}
}

func ready(s *cluster.State, desc, namespace string, workloads ...string) task.Task {
	// A new version reaches one node at a time.
	timeout := 5*time.Minute + time.Duration(len(s.Hosts))*time.Minute
	return task.RemoteTask{
		Name: "ready", Desc: desc, Hosts: s.FirstMaster, Timeout: timeout + time.Minute,
		Action: action.For(func(h *runtime.Host) kube.Rollout {
			return kube.Rollout{API: s.API, Namespace: namespace, Workloads: workloads, DeadNodes: len(s.DeadNodes(h.Runtime())), Timeout: timeout}
		}),
	}
}
