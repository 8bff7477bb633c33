// Package cis does what profile: cis needs beyond settings, and audits a cluster
// by the numbers of the CIS Kubernetes Benchmark.
package cis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

const (
	timerName   = "kubekeel-serving-certs.timer"
	timerPath   = "/etc/systemd/system/" + timerName
	servicePath = "/etc/systemd/system/kubekeel-serving-certs.service"
	scriptPath  = "/usr/local/bin/kube-scripts/approve-serving-certs.sh"
	namesPath   = "/etc/kubernetes/serving-names"

	servingCertificate = "/var/lib/kubelet/pki/kubelet-server-current.pem"
)

var (
	modesScript   = sh.Read(scripts, "modes")
	approveScript = sh.Read(scripts, "approve")
)

// Module follows the kubelets' settings. Without the profile, it takes the approval's timer away.
func Module(want plan.Cluster, now *progress.Hosts, api kube.API) pipeline.Module {
	// A run that keeps the cluster's settings goes by those.
	isOn := want.IsCIS() && (!want.KeepsSettings() || want.HasServingCertificates())
	members := func(hosts task.Selector) task.Selector {
		return hosts.Where(func(h *runtime.Host) bool { return isOn && want.Answers(h) && want.Joins(h.Host) })
	}
	hadProfile := func(*runtime.Host) bool { return !want.IsCIS() && !want.KeepsSettings() && hasApprover(want) }
	return pipeline.Module{Name: "cis", Tasks: []task.Task{
		task.RemoteTask{Name: "modes", Desc: "Close the kubelet's and etcd's files", Hosts: members(task.AllHosts), Action: modes(want.Spec)},
		task.RemoteTask{Name: "approver", Desc: "Write the approval of serving certificates", Hosts: members(cluster.Masters), Action: approverFiles(want)},
		task.RemoteTask{Name: "timer", Desc: "Start that approval", Hosts: members(cluster.Masters), Action: action.Service{
			Name: timerName, State: action.Running, Enabled: new(true), RestartOn: []string{timerPath, servicePath}, Scope: kube.Scope,
		}},
		task.RemoteTask{Name: "serving", Desc: "Give the kubelets their serving certificates", Hosts: members(cluster.Nodes), Action: approve(api)},
		RemoveTimer(cluster.Masters.Where(hadProfile).Where(now.IsMember)),
	}}
}

// hasApprover goes by the survey, so that a run without the profile asks no host.
func hasApprover(want plan.Cluster) bool {
	return slices.ContainsFunc(want.Hosts, func(h config.Host) bool { return want.Found.Host(h.Name).ApprovesKubelets })
}

func modes(spec cluster.Spec) action.Func {
	return func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		var data string
		if spec.RunsEtcd(h.Host) {
			data = spec.Etcd.DataDir
		}
		out, err := h.Run(ctx, remote.Command{Script: modesScript, Args: []string{"show", data}})
		if err != nil || len(out.Stdout) == 0 {
			return action.Plan{}, err
		}
		return action.Change(string(out.Stdout), func(ctx context.Context) error {
			_, err := h.Run(ctx, remote.Command{Script: modesScript, Args: []string{"mend", data}})
			return err
		}), nil
	}
}

func approverFiles(want plan.Cluster) action.Copies {
	var names strings.Builder
	for _, h := range want.Staying(config.RoleKubernetes) {
		fmt.Fprint(&names, h.Name, " ", h.InternalAddress)
		if h.InternalAddressIPv6.IsValid() {
			fmt.Fprint(&names, " ", h.InternalAddressIPv6)
		}
		names.WriteString("\n")
	}
	return action.Copies{
		{Source: action.Bytes([]byte(names.String())), Dest: namesPath, Mode: 0o600, Scope: kube.Scope},
		{Source: action.Bytes([]byte(approveScript)), Dest: scriptPath, Mode: 0o644, Scope: kube.Scope},
		action.Template{Template: templates.ServingService, Data: scriptPath, Dest: servicePath, Mode: 0o644, Scope: kube.Scope}.Copy(),
		action.Template{Template: templates.ServingTimer, Dest: timerPath, Mode: 0o644, Scope: kube.Scope}.Copy(),
	}
}

// approve does not wait for the timer.
func approve(api kube.API) action.Func {
	has := func(ctx context.Context, h *runtime.Host) (bool, error) {
		out, err := h.Conn().Run(ctx, remote.Command{Args: []string{"test", "-s", servingCertificate}})
		return out.ExitCode == 0, err
	}
	// One run of the script serves all the nodes that have asked by then.
	var turn sync.Mutex
	wait := action.Wait{For: "the kubelet's serving certificate", Timeout: 2 * time.Minute, Until: func(ctx context.Context, h *runtime.Host) error {
		turn.Lock()
		defer turn.Unlock()
		if ok, err := has(ctx, h); ok || err != nil {
			return err
		}
		return api.OnFirstMaster(ctx, h.Runtime(), func(master *runtime.Host) error {
			out, err := master.Run(ctx, remote.Command{Args: []string{"sh", scriptPath}})
			if err != nil {
				return err
			}
			return fmt.Errorf("it has none yet; see kubectl get csr\n%s", out.Stdout)
		})
	}}
	return func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		if ok, err := has(ctx, h); ok || err != nil {
			return action.Plan{}, err
		}
		return action.Change("approve the kubelet's request for a serving certificate\n", func(ctx context.Context) error { return action.Do(ctx, h, wait) }), nil
	}
}

// RemoveTimer returns the task that takes the approval off the hosts that have it.
func RemoveTimer(hosts task.Selector) task.Task {
	return task.RemoteTask{Name: "serving-timer", Desc: "Remove the approval of serving certificates", Hosts: hosts, Action: certs.Removal(timerName, timerPath, servicePath, scriptPath, namesPath)}
}
