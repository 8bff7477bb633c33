package certs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// The names are KubeKey's.
const (
	timerName   = "k8s-certs-renew.timer"
	timerPath   = "/etc/systemd/system/" + timerName
	servicePath = "/etc/systemd/system/k8s-certs-renew.service"
	scriptPath  = "/usr/local/bin/kube-scripts/k8s-certs-renew.sh"

	timerMargin = 60 * day
	// stagger keeps two control planes from restarting together.
	stagger = 20 * time.Minute
)

// RenewalTimer is the running timer.
var RenewalTimer = action.Service{Name: timerName, State: action.Running, Enabled: new(true), RestartOn: []string{timerPath, servicePath}, Scope: kube.Scope}

// Timer installs the daily renewal on the control planes, or removes it, as autoRenewCerts says.
func Timer(spec cluster.Spec) pipeline.Module {
	m := pipeline.Module{Name: "renewal-timer"}
	if !spec.Kubernetes.AutoRenewCerts {
		m.Tasks = []task.Task{RemoveTimer(cluster.Masters)}
		return m
	}
	m.Tasks = []task.Task{
		task.RemoteTask{Name: "files", Desc: "Write the renewal timer", Hosts: cluster.Masters, Action: action.For(func(h *runtime.Host) action.Copies {
			return timerFiles(spec.Socket(), slices.Index(h.Runtime().Role(config.RoleControlPlane), h))
		})},
		task.RemoteTask{Name: "start", Desc: "Start the renewal timer", Hosts: cluster.Masters, Action: RenewalTimer},
	}
	return m
}

// RemoveTimer returns the task that takes the timer off the hosts where kk installed it.
func RemoveTimer(hosts task.Selector) task.Task {
	return task.RemoteTask{Name: "renewal-timer", Desc: "Remove the renewal timer", Hosts: hosts, Action: Removal(timerName, timerPath, servicePath, scriptPath)}
}

// Removal stops a timer and removes its files, where kk has installed them.
func Removal(timer string, paths ...string) action.Func {
	return func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		var queries []remote.Query
		for _, path := range paths {
			queries = append(queries, remote.Query{Path: path})
		}
		found, err := h.Conn().Stat(ctx, queries...)
		if err != nil || !slices.ContainsFunc(found, func(f remote.FileInfo) bool { return f.Scope == kube.Scope }) {
			return action.Plan{}, err
		}
		return action.Change("remove "+timer+"\n", func(ctx context.Context) error {
			if err := action.Do(ctx, h, action.Service{Name: timer, State: action.Stopped, Enabled: new(false)}); err != nil {
				return err
			}
			return h.Conn().Remove(ctx, paths...)
		}), nil
	}
}

type timerSettings struct {
	Script, Time  string
	MarginSeconds int
	Stop          []string
}

func timerFiles(socket string, rank int) action.Copies {
	at := (3*time.Hour + time.Duration(rank)*stagger) % day
	data := timerSettings{
		Script: scriptPath, Time: fmt.Sprintf("%02d:%02d", at/time.Hour, at%time.Hour/time.Minute), MarginSeconds: int(timerMargin.Seconds()),
		Stop: staticpod.StopLine(socket, staticpod.Clients),
	}
	return action.Copies{
		action.Template{Template: templates.RenewScript, Data: data, Dest: scriptPath, Mode: 0o755, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.RenewService, Data: data, Dest: servicePath, Mode: 0o644, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.RenewTimer, Data: data, Dest: timerPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
	}
}
