package supply

import (
	"path"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// RuntimePrograms make up the container runtime.
var RuntimePrograms = []string{"containerd", "containerd-shim-runc-v2", "ctr", "runc"}

func isRuntime(i artifact.Item) bool {
	return i.Kind == artifact.KindProgram && slices.Contains(RuntimePrograms, i.Name)
}

// InstallHelm returns the task that gives helm to those of the hosts that need and lack it.
func (s *Stock) InstallHelm(hosts task.Selector) task.Task {
	return task.RemoteTask{
		Name: "helm", Desc: "Install helm", Hosts: hosts, Action: s.Programs(kube.Scope, "helm"),
		Attempts: 2, Timeout: cluster.TransferTimeout, Exclusive: "helm",
	}
}

// Programs installs those of the named programs that a host lacks. A name that
// ends in a slash stands for all that begin with it.
func (s *Stock) Programs(scope string, names ...string) action.Action {
	return action.For(func(h *runtime.Host) action.Copies { return s.ProgramFiles(h, scope, names...) })
}

// ProgramFiles are those that [Stock.Programs] sends to h.
func (s *Stock) ProgramFiles(h *runtime.Host, scope string, names ...string) (copies action.Copies) {
	for _, item := range s.Lacks(h, artifact.KindProgram) {
		folder, _ := path.Split(item.Name)
		// Several parts may need one program.
		listed := slices.ContainsFunc(copies, func(c action.Copy) bool { return c.Dest == s.want.ProgramPath(item.Name) })
		if !listed && (slices.Contains(names, item.Name) || slices.Contains(names, folder)) {
			copies = append(copies, action.Copy{Source: s.Source(item), Dest: s.want.ProgramPath(item.Name), Mode: 0o755, Scope: scope})
		}
	}
	return copies
}

// HasCrictl reports whether h has the crictl of a run, or is to get it.
func (s *Stock) HasCrictl(h *runtime.Host) bool { return s.crictl.Get(h) }

// SourceIn returns the content of a bundle's program, chart or file.
func SourceIn(b *artifact.Bundle, item artifact.Item) action.Source {
	return func() (action.Content, error) {
		file, err := b.File(item)
		return action.Content{Size: file.Size, SHA256: file.SHA256, Open: file.Open}, err
	}
}
