// Package hostos makes a host fit to be a node, in ways that survive a reboot,
// and takes that back.
package hostos

import (
	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
)

// Claim marks each host as kk's before anything else changes it.
func Claim(s *cluster.State) pipeline.Module {
	return pipeline.Module{
		Name:     "claim",
		Required: true,
		Tasks:    []task.Task{task.RemoteTask{Name: "record", Desc: "Record the cluster on its hosts", Action: s.Claim()}},
	}
}

// Module prepares the operating system.
func Module(s *cluster.State) pipeline.Module {
	wanted := task.If(!s.System.SkipConfigureOS)
	return pipeline.Module{
		Name: "os",
		Tasks: []task.Task{
			// First, since sudo is slow and noisy on a host whose name does not resolve.
			task.RemoteTask{Name: "hosts", Desc: "List the nodes in /etc/hosts", Prepare: wanted, Action: EtcHosts(s)},
			task.RemoteTask{Name: "files", Desc: "Write the name, modules and sysctls", Prepare: wanted, Action: action.For(func(h *runtime.Host) action.Copies {
				return bootFiles(s, h)
			})},
			task.RemoteTask{Name: "hostname", Desc: "Name the hosts", Prepare: wanted, Action: action.Func(rename)},
			task.RemoteTask{Name: "fstab", Desc: "Keep swap off at boot", Hosts: cluster.Nodes, Prepare: task.All(wanted, task.If(refusesSwap(s))), Action: fstab(disableSwapLine)},
			task.RemoteTask{Name: "swap", Desc: "Turn swap off", Hosts: cluster.Nodes, Prepare: task.All(wanted, task.If(refusesSwap(s))), Action: swapOff},
			task.RemoteTask{Name: "modules", Desc: "Load kernel modules", Hosts: cluster.Nodes, Prepare: wanted, Action: action.For(func(*runtime.Host) action.Command {
				return loadModules(kernelModules(s))
			})},
			task.RemoteTask{Name: "sysctls", Desc: "Set sysctls", Hosts: cluster.Nodes, Prepare: wanted, Action: setSysctls(sysctls(s))},
		},
	}
}

// Undo returns the tasks that take back what Module did, apart from the files in
// the host's record. Modules and sysctls stay as they are until the next boot,
// since other software may have come to rely on them.
func Undo(hosts task.Selector) []task.Task {
	return []task.Task{
		task.RemoteTask{Name: "fstab", Desc: "Give swap back", Hosts: hosts, Action: fstab(enableSwapLine)},
		task.RemoteTask{Name: "swap", Desc: "Turn swap on", Hosts: hosts, Action: swapOn},
		task.RemoteTask{Name: "hostname", Desc: "Give the hosts their old names", Hosts: hosts, Action: action.Func(restoreName)},
		task.RemoteTask{Name: "hosts", Desc: "Take the nodes out of /etc/hosts", Hosts: hosts, Action: editHosts("")},
	}
}
