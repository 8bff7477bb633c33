package cluster

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

const (
	// ContainerdScope is the part of a host's record that only delete --all removes.
	ContainerdScope = "containerd"
	// ContainerdPath is where kk installs containerd.
	ContainerdPath = "/usr/local/bin/containerd"
	// TransferTimeout suits a task that sends programs or images to many hosts over one slow link.
	TransferTimeout = 2 * time.Hour
)

// RuntimePrograms make up the container runtime.
var RuntimePrograms = []string{"containerd", "containerd-shim-runc-v2", "ctr", "runc"}

func isRuntime(i artifact.Item) bool {
	return i.Kind == artifact.KindProgram && slices.Contains(RuntimePrograms, i.Name)
}

// ProgramPath returns where a program of the artifact goes.
func (s *State) ProgramPath(name string) string {
	if plugin, ok := strings.CutPrefix(name, "cni/"); ok {
		return path.Join("/opt/cni/bin", plugin)
	}
	switch {
	case name == "runc":
		return "/usr/local/sbin/runc"
	case s.Foreign:
		// The host's own programs are not kk's to replace.
		return path.Join("/opt/kubekeel/bin", name)
	}
	return path.Join("/usr/local/bin", name)
}

// Helm returns the API with kk's own helm.
func (s *State) Helm() kube.API {
	api := s.API
	api.Helm = s.ProgramPath("helm")
	return api
}

// InstallHelm returns the task that gives helm to those of the hosts that need and lack it.
func (s *State) InstallHelm(hosts task.Selector) task.Task {
	return task.RemoteTask{
		Name: "helm", Desc: "Install helm", Hosts: hosts, Action: s.Programs(kube.Scope, "helm"),
		Attempts: 2, Timeout: TransferTimeout, Exclusive: "helm",
	}
}

// Programs installs those of the named programs that a host lacks. A name that
// ends in a slash stands for all that begin with it.
func (s *State) Programs(scope string, names ...string) action.Action {
	return action.For(func(h *runtime.Host) action.Copies {
		var copies action.Copies
		for _, item := range s.Lacks(h, artifact.KindProgram) {
			folder, _ := path.Split(item.Name)
			// Several parts may need one program.
			listed := slices.ContainsFunc(copies, func(c action.Copy) bool { return c.Dest == s.ProgramPath(item.Name) })
			if !listed && (slices.Contains(names, item.Name) || slices.Contains(names, folder)) {
				copies = append(copies, action.Copy{Source: s.Source(item), Dest: s.ProgramPath(item.Name), Mode: 0o755, Scope: scope})
			}
		}
		return copies
	})
}

// Source returns the content of a program or chart that some host lacks. A
// chart always counts as lacking.
func (s *State) Source(item artifact.Item) action.Source {
	return func() (action.Content, error) {
		file, err := s.Bundle.File(item)
		return action.Content{Size: file.Size, SHA256: file.SHA256, Open: file.Open}, err
	}
}
