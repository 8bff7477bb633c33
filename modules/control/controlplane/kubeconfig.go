package controlplane

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Kubeconfig gives root on the control planes, and the workstation, a way in.
func (cp Planes) Kubeconfig() pipeline.Module {
	return pipeline.Module{
		Name: "kubeconfig",
		Tasks: []task.Task{
			task.RemoteTask{Name: "root", Desc: "Give root a kubeconfig", Hosts: cluster.Masters, Action: action.Func(rootKubeconfig)},
			cp.saveKubeconfig(),
		},
	}
}

// SaveKubeconfig is the part of [Planes.Kubeconfig] that changes no host.
func (cp Planes) SaveKubeconfig() pipeline.Module {
	return pipeline.Module{Name: "kubeconfig", Tasks: []task.Task{cp.saveKubeconfig()}}
}

func (cp Planes) saveKubeconfig() task.Task {
	return task.RemoteTask{
		Name: "save", Desc: "Save the kubeconfig", Hosts: cp.api.FirstMaster,
		// No host changes, so a fresh work directory does not count as drift.
		Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			return action.Plan{Deliver: func(ctx context.Context) error { return save(ctx, cp.want, h) }}, nil
		}),
	}
}

// KubeconfigPath is where the workstation keeps the cluster's kubeconfig.
func KubeconfigPath(want plan.Cluster) string {
	return filepath.Join(want.WorkDir, "config-"+want.Name)
}

var (
	serverLine      = regexp.MustCompile(`(?m)^( +server:) .*$`)
	certificateLine = regexp.MustCompile(`client-certificate-data: \S+`)
)

// rootKubeconfig leaves alone a copy that has the present certificate, and so
// keeps what root has set in it.
func rootKubeconfig(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	const path = "/root/.kube/config"
	admin, err := cluster.ReadFile(ctx, h, kube.AdminConf)
	if err != nil || len(admin) == 0 {
		return action.Plan{}, cmp.Or(err, action.ErrNotYet)
	}
	if old, err := cluster.ReadFile(ctx, h, path); err != nil || (len(old) > 0 && bytes.Contains(old, certificateLine.Find(admin))) {
		return action.Plan{}, err
	}
	return action.Copy{Source: action.Bytes(admin), Dest: path, Mode: 0o600, Scope: kube.Scope, Secret: true}.Plan(ctx, h)
}

// ForWorkstation returns the administrator's kubeconfig, with a server that the workstation can expect to reach.
func ForWorkstation(ctx context.Context, want plan.Cluster, master *runtime.Host) ([]byte, error) {
	admin, err := cluster.ReadFile(ctx, master, kube.AdminConf)
	if err != nil || len(admin) == 0 {
		return nil, cmp.Or(err, action.ErrNotYet)
	}
	server := "https://" + net.JoinHostPort(serverName(want.Spec, master), strconv.Itoa(want.Endpoint.Port))
	return serverLine.ReplaceAll(admin, []byte("$1 "+server)), nil
}

func save(ctx context.Context, want plan.Cluster, master *runtime.Host) error {
	text, err := ForWorkstation(ctx, want, master)
	if err != nil {
		return err
	}
	path := KubeconfigPath(want)
	if err := WritePrivate(path, text); err != nil {
		return err
	}
	report.Infof(ctx, "The kubeconfig is %s. Try: kubectl --kubeconfig %s get nodes", path, remote.Quote(path))
	if conn := master.Conn(); conn.Jump() != "" {
		report.Infof(ctx, "The cluster is behind a jump host. Open a tunnel, and give kubectl --server https://127.0.0.1:6443:\n  %s", remote.Quote(
			"ssh", "-N", "-J", conn.Jump(), "-L", fmt.Sprintf("6443:127.0.0.1:%d", want.APIPort()), "-p", strconv.Itoa(cmp.Or(master.Port, 22)), conn.User()+"@"+conn.Address()))
	}
	return nil
}

// serverName is where the workstation can expect to reach the API.
func serverName(spec cluster.Spec, master *runtime.Host) string {
	switch e := spec.Endpoint; {
	case e.Mode == config.EndpointSingle, e.Mode == config.EndpointHAProxy:
		return cmp.Or(sshAddress(master), master.InternalAddress.String())
	case e.Address.IsValid():
		return e.Address.String()
	}
	return spec.Endpoint.Domain
}

// WritePrivate replaces a file in one step, with one that only its owner can read.
func WritePrivate(path string, text []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".kubeconfig-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(text)
	if err := cmp.Or(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
