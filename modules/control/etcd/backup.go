package etcd

import (
	"context"
	"path"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	backupTimer     = "backup-etcd.timer"
	backupTimerPath = "/etc/systemd/system/" + backupTimer
	backupUnitPath  = "/etc/systemd/system/backup-etcd.service"
)

// Backups has each member save snapshots on its own disk. It follows kubeadm
// init: from then on etcd holds a cluster, and its hosts are that cluster's.
func Backups(s *cluster.State) pipeline.Module {
	members := serviceHosts(s)
	return pipeline.Module{
		Name: "etcd-backups",
		Tasks: []task.Task{
			task.RemoteTask{Name: "files", Desc: "Write etcd's backup timer", Hosts: members, Action: action.For(func(h *runtime.Host) action.Copies {
				return backupFiles(s, h.Host)
			})},
			task.RemoteTask{
				Name: "timer", Desc: "Start etcd's backup timer", Hosts: members,
				Action: action.Service{Name: backupTimer, State: action.Running, Enabled: new(true), RestartOn: []string{backupTimerPath, backupUnitPath}, Scope: kube.Scope},
			},
			task.RemoteTask{
				Name: "record", Desc: "Record that etcd holds the cluster",
				Hosts: members.Where(func(h *runtime.Host) bool { return !h.Has(config.RoleKubernetes) && !s.IsMember(h) }),
				Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
					return action.Change("record that the host has joined\n", func(ctx context.Context) error { return s.Enter(ctx, h, cluster.Joined) }), nil
				}),
			},
		},
	}
}

func backupFiles(s *cluster.State, h config.Host) action.Copies {
	script := path.Join(s.Etcd.BackupScript, "etcd-backup.sh")
	data := struct {
		Script, Dir string
		Keep        int
		Etcdctl     []string
		// Seconds is 0 for a backup each night.
		Seconds int
	}{Script: script, Dir: s.Etcd.BackupDir, Keep: s.Etcd.KeepBackupNumber, Etcdctl: Command(s, h)}
	if s.Etcd.BackupPeriod < 24*time.Hour {
		data.Seconds = int(s.Etcd.BackupPeriod.Seconds())
	}
	return action.Copies{
		action.Template{Template: templates.EtcdBackupScript, Data: data, Dest: script, Mode: 0o755, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.EtcdBackupUnit, Data: data, Dest: backupUnitPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.EtcdBackupTimer, Data: data, Dest: backupTimerPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
	}
}
