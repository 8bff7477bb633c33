package etcd

import (
	"context"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

var removeData = sh.Read(scripts, "remove-data")

// Remove returns the tasks that stop the service and delete its data. Backups
// stay. Its files go with the rest of the host's record.
func Remove(want plan.Cluster, hosts task.Selector) []task.Task {
	members := hosts.Where(func(h *runtime.Host) bool { return want.Found.Host(h.Name).Etcd.DataDir != "" })
	return []task.Task{
		task.RemoteTask{Name: "etcd-timer", Desc: "Stop etcd's backups", Hosts: members, Action: action.Service{Name: backupTimer, State: action.Stopped, Enabled: new(false)}},
		task.RemoteTask{Name: "etcd", Desc: "Stop etcd", Hosts: members, Action: action.Service{Name: "etcd", State: action.Stopped, Enabled: new(false)}},
		task.RemoteTask{Name: "etcd-data", Desc: "Remove etcd's data", Hosts: members, Action: action.For(func(h *runtime.Host) action.Command {
			// The host's own settings say where, not a file that may have changed since.
			found := want.Found.Host(h.Name).Etcd
			return action.Command{Script: removeData, Args: []string{found.DataDir, found.WALDir, firstStartPath}}
		})},
		task.RemoteTask{Name: "etcd-backups", Desc: "Look for etcd's backups", Hosts: hosts, Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"ls", "--", want.Etcd.BackupDir}})
			if len(out.Stdout) > 0 {
				report.Infof(ctx, "etcd's backups stay in %s.", want.Etcd.BackupDir)
			}
			return err
		})},
	}
}
