package etcd

import (
	"path"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	backupTimer     = "backup-etcd.timer"
	backupTimerPath = "/etc/systemd/system/" + backupTimer
	backupUnitPath  = "/etc/systemd/system/backup-etcd.service"
)

// BackupTimer is the running timer.
var BackupTimer = action.Service{Name: backupTimer, State: action.Running, Enabled: new(true), RestartOn: []string{backupTimerPath, backupUnitPath}, Scope: kube.Scope}

// Backups has each member save snapshots on its own disk. It follows kubeadm
// init: from then on etcd holds a cluster, and its hosts are that cluster's.
func (e Store) Backups() pipeline.Module {
	members := serviceHosts(e.want).Where(e.want.HasOwnLayout)
	return pipeline.Module{
		Name: "etcd-backups",
		Tasks: []task.Task{
			task.RemoteTask{Name: "files", Desc: "Write etcd's backup timer", Hosts: members, Action: action.For(func(h *runtime.Host) action.Copies {
				return backupFiles(e.want.Spec, h.Host)
			})},
			task.RemoteTask{Name: "timer", Desc: "Start etcd's backup timer", Hosts: members, Action: BackupTimer},
			task.RemoteTask{
				Name: "record", Desc: "Record that etcd holds the cluster",
				Hosts:  members.Where(func(h *runtime.Host) bool { return !h.Has(config.RoleKubernetes) && !e.now.IsMember(h) }),
				Action: e.now.Entering("the host has joined", survey.Joined),
			},
		},
	}
}

func backupFiles(spec cluster.Spec, h config.Host) action.Copies {
	script := path.Join(spec.Etcd.BackupScript, "etcd-backup.sh")
	data := struct {
		Script, Dir string
		Keep        int
		Etcdctl     []string
		// Seconds is 0 for a backup each night.
		Seconds int
	}{Script: script, Dir: spec.Etcd.BackupDir, Keep: spec.Etcd.KeepBackupNumber, Etcdctl: Command(spec, h)}
	if spec.Etcd.BackupPeriod < 24*time.Hour {
		data.Seconds = int(spec.Etcd.BackupPeriod.Seconds())
	}
	return action.Copies{
		action.Template{Template: templates.EtcdBackupScript, Data: data, Dest: script, Mode: 0o755, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.EtcdBackupUnit, Data: data, Dest: backupUnitPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.EtcdBackupTimer, Data: data, Dest: backupTimerPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
	}
}
