package staticpod

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/planefiles"
	"github.com/kubekeel/kubekeel/modules/health/process"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Folder holds the manifests that the kubelet runs.
const Folder = "/etc/kubernetes/manifests"

// HAProxyConfig is the one file beside its manifest that a static pod runs with. The path is KubeKey's.
const HAProxyConfig = "/etc/kubekey/haproxy/haproxy.cfg"

// Path returns that of a static pod's manifest.
func Path(name string) string { return path.Join(Folder, name+".yaml") }

// Manifest is what a static pod is to run with.
type Manifest struct {
	Name string
	Text []byte
	// Files, if any, change with it. They are among the API server's.
	Files action.Copies
}

// Diff says how the pod would change. How a member first found its etcd is no reason to restart it.
func (m Manifest) Diff(old []byte) string {
	essence := func(text []byte) string {
		return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
			return strings.Contains(line, "--initial-cluster") || strings.Contains(line, "creationTimestamp:")
		}), "")
	}
	return action.Diff(Path(m.Name), essence(old), essence(m.Text))
}

var writeScript = sh.Flush + sh.Read(scripts, "write")

// Replace rolls components that can restart together to new manifests.
func (sp Pods) Replace(ctx context.Context, h *runtime.Host, manifests ...Manifest) error {
	var names []string
	for _, m := range manifests {
		names = append(names, m.Name)
	}
	report.Infof(ctx, "restarting %s", strings.Join(names, " and "))
	return sp.roll.Change(ctx, h, sp.Part(h, names...), func(ctx context.Context) error {
		for _, m := range manifests {
			if err := action.Do(ctx, h, m.Files); err != nil {
				return err
			}
			if _, err := h.Run(ctx, remote.Command{Script: writeScript, Args: []string{Path(m.Name)}, Stdin: bytes.NewReader(m.Text)}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Resume finishes the changes that were interrupted, so that the API can answer.
func (sp Pods) Resume() task.RemoteTask {
	return task.RemoteTask{
		Name: "control-plane", Desc: "Finish an interrupted change of a static pod", Timeout: roll.Timeout,
		Hosts: cluster.Nodes.Where(func(h *runtime.Host) bool { return sp.now.Host(h).Unsettled && sp.now.IsMember(h) }),
		Action: action.Func(func(_ context.Context, h *runtime.Host) (action.Plan, error) {
			return action.Change("keep each static pod's new manifest if it is healthy with it\n", func(ctx context.Context) error {
				out, err := h.Run(ctx, remote.Command{Args: []string{"ls", survey.PreviousManifests}})
				if err != nil {
					return err
				}
				for _, name := range append([]string{"etcd", "haproxy"}, Clients...) {
					if !slices.Contains(strings.Fields(string(out.Stdout)), name+".yaml") {
						continue
					}
					if err := sp.roll.Resume(ctx, h, sp.Part(h, name)); err != nil {
						return err
					}
				}
				_, err = h.Run(ctx, remote.Command{Args: []string{"rm", "-rf", survey.PreviousManifests}})
				return err
			}), nil
		}),
	}
}

// Part returns static pods of h that restart together, for one change.
func (sp Pods) Part(h *runtime.Host, names ...string) roll.Part {
	p := roll.Part{
		Name: strings.Join(names, " and "), Processes: process.Containers(names...),
		// A new release of etcd may have rewritten its data.
		OneWay: names[0] == "etcd" && !sp.roll.Wary,
		Gate:   func(ctx context.Context) error { return sp.canSpare(ctx, h, names[0]) },
		// The kubelet starts them by itself.
		Start: func(context.Context) error { return nil },
		Works: func(ctx context.Context) error {
			var g errgroup.Group
			for _, name := range names {
				g.Go(func() error { return sp.restart(ctx, h, name) })
			}
			return g.Wait()
		},
	}
	for _, name := range names {
		if name == "haproxy" {
			p.Files = append(p.Files, roll.File{Path: HAProxyConfig, Previous: path.Join(survey.PreviousManifests, path.Base(HAProxyConfig))})
		}
		p.Files = append(p.Files, roll.File{Path: Path(name), Previous: path.Join(survey.PreviousManifests, name+".yaml")})
	}
	if inputs := sp.inputs(); inputs != nil && slices.Contains(names, "kube-apiserver") {
		p.Files = slices.Concat(p.Files, inputs)
		p.Start = func(ctx context.Context) error { return outdate(ctx, h, names) }
	}
	return p
}

// inputs are the files that kk gives the API server beside its manifest.
func (sp Pods) inputs() (files []roll.File) {
	var paths []string
	for _, f := range sp.want.PlaneFiles.Files {
		paths = append(paths, f.Path)
	}
	if sp.spec.Kubernetes.Audit.Enabled || sp.want.Hardened {
		paths = append(paths, planefiles.AuditPolicy)
	}
	if sp.spec.Kubernetes.EncryptSecrets || sp.want.HasOwnKeys() {
		paths = append(paths, cluster.EncryptionPath)
	}
	for _, file := range paths {
		files = append(files, roll.File{Path: file, Previous: path.Join(survey.PreviousManifests, url.PathEscape(file))})
	}
	return files
}

// outdate makes the running containers older than their manifests, for a change that those do not show.
func outdate(ctx context.Context, h *runtime.Host, names []string) error {
	args := []string{"touch", "-c"}
	for _, name := range names {
		args = append(args, Path(name))
	}
	_, err := h.Run(ctx, remote.Command{Args: args})
	return err
}

// CanSpareAll is the gate of a change that stops all of a control plane's static pods.
func (sp Pods) CanSpareAll(ctx context.Context, h *runtime.Host) error {
	return sp.canSpareEach(ctx, h, sp.Names())
}

// CanSpareHost is that of a change that stops whatever a host has of the control plane and of etcd.
func (sp Pods) CanSpareHost(ctx context.Context, h *runtime.Host) error {
	var names []string
	if sp.spec.RunsEtcd(h.Host) {
		names = append(names, "etcd")
	}
	if h.Has(config.RoleControlPlane) {
		names = append(names, "kube-apiserver")
	}
	return sp.canSpareEach(ctx, h, names)
}

// HostServes returns nil if whatever a host has of those is healthy.
func (sp Pods) HostServes(ctx context.Context, h *runtime.Host) error {
	if sp.spec.RunsEtcd(h.Host) {
		if err := sp.store.Answers(ctx, h); err != nil {
			return fmt.Errorf("etcd: %w", err)
		}
	}
	if !h.Has(config.RoleControlPlane) {
		return nil
	}
	for _, name := range cluster.Components {
		if err := sp.Answers(ctx, h, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (sp Pods) canSpareEach(ctx context.Context, h *runtime.Host, names []string) error {
	for _, name := range names {
		if err := sp.canSpare(ctx, h, name); err != nil {
			return err
		}
	}
	return nil
}

// canSpare refuses to stop what keeps etcd's quorum, or the last API server of several.
func (sp Pods) canSpare(ctx context.Context, h *runtime.Host, name string) error {
	switch name {
	case "etcd":
		outage, err := sp.store.CheckRestart(ctx, h)
		if outage {
			etcd.WarnOfOutage(ctx, h)
		}
		return err
	case "kube-apiserver":
		return sp.CanSpareAPIServer(ctx, h)
	}
	return nil
}

// CanSpareAPIServer refuses to stop the last of several that is ready.
func (sp Pods) CanSpareAPIServer(ctx context.Context, h *runtime.Host) error {
	var ailing []string
	for _, other := range h.Runtime().Role(config.RoleControlPlane) {
		// One that has yet to join is not missed, and neither is one that leaves.
		if other == h || (sp.want.Answers(other) && !sp.now.IsMember(other)) || sp.want.Leaves(other.Name) {
			continue
		}
		if sp.now.IsMember(other) && sp.ready(ctx, other) == nil {
			return nil
		}
		ailing = append(ailing, other.Name)
	}
	if isServing := ailing != nil && sp.ready(ctx, h) == nil; !isServing {
		return nil
	}
	return refusal.New("Bring them back first, as kk status advises, or remove them with kk delete node.",
		"restarting the API server on %s would take the API down, since the one on %s is not ready", h.Name, strings.Join(ailing, ", and on "))
}
