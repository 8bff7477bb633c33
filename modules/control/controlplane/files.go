package controlplane

import (
	"context"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/planefiles"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/templates"
)

// files returns those of the workstation's, and kk's own audit policy.
func (cp Planes) files() (all action.Copies) {
	if cp.want.KeepsSettings() {
		return nil
	}
	for _, f := range cp.want.PlaneFiles.Files {
		all = append(all, action.Copy{Source: action.Bytes(f.Text), Dest: f.Path, Mode: 0o600, Scope: kube.Scope, Secret: f.Flag == ""})
	}
	if audits(cp.want) && !cp.want.PlaneFiles.Has(planefiles.AuditPolicy) && !keepsAuditPolicy(cp.want) {
		all = append(all, action.Template{Template: templates.AuditPolicy, Dest: planefiles.AuditPolicy, Mode: 0o600, Scope: kube.Scope}.Copy())
	}
	return all
}

// keepsAuditPolicy reports whether an adopted cluster has its own where kk's would go.
func keepsAuditPolicy(want plan.Cluster) bool {
	return want.Origin != nil && !want.Founds() && slices.Contains(want.Origin.Settings.Kubernetes.APIServerArgs, "audit-policy-file="+planefiles.AuditPolicy)
}

// staleFiles are those that a host has not as wanted, and the components that read them.
type staleFiles struct {
	copies  action.Copies
	diff    string
	readers []string
}

func (cp Planes) staleFiles(ctx context.Context, h *runtime.Host) (stale staleFiles, err error) {
	for _, file := range cp.files() {
		write, err := file.Plan(ctx, h)
		if err != nil {
			return stale, err
		}
		if write.Apply == nil {
			continue
		}
		stale.copies, stale.diff = append(stale.copies, file), stale.diff+write.Diff
		for _, c := range Components(cp.want) {
			if reads(c.Name, c.Own, file.Dest) && !slices.Contains(stale.readers, c.Name) {
				stale.readers = append(stale.readers, c.Name)
			}
		}
	}
	return stale, nil
}

// with adds the files to changed manifests, and the manifests of their readers, which must restart too.
func (s staleFiles) with(ctx context.Context, h *runtime.Host, order []string, changed []staticpod.Manifest) (all []staticpod.Manifest, err error) {
	for _, name := range order {
		m, isReader := staticpod.Manifest{Name: name}, slices.Contains(s.readers, name)
		switch i := slices.IndexFunc(changed, func(m staticpod.Manifest) bool { return m.Name == name }); {
		case i >= 0:
			m = changed[i]
		case !isReader:
			continue
		default:
			if m.Text, err = cluster.ReadFile(ctx, h, staticpod.Path(name)); err != nil {
				return nil, err
			}
		}
		if isReader {
			m.Files = s.copies
		}
		all = append(all, m)
	}
	return all, nil
}

// mendFiles brings back those that a host has lost, without which its API server cannot start.
func (cp Planes) mendFiles(ctx context.Context, h *runtime.Host) (action.Plan, error) {
	files := cp.files()
	var queries []remote.Query
	for _, f := range files {
		queries = append(queries, remote.Query{Path: f.Dest})
	}
	found, err := h.Conn().Stat(ctx, queries...)
	if err != nil {
		return action.Plan{}, err
	}
	var lost action.Copies
	for i, f := range files {
		if !found[i].Exists {
			lost = append(lost, f)
		}
	}
	return lost.Plan(ctx, h)
}

// SharedFiles returns the paths of kk's files that a new control plane must have as the others do.
func (cp Planes) SharedFiles(rt *runtime.Runtime) ([]string, error) {
	shared, err := SharedSettings(cp.want, rt)
	if err != nil {
		return nil, err
	}
	var settings struct {
		APIServer struct {
			Volumes []struct {
				Name string
				Path string `yaml:"hostPath"`
			} `yaml:"extraVolumes"`
		} `yaml:"apiServer"`
	}
	err = yaml.Unmarshal([]byte(shared.Cluster), &settings)
	paths := []string{planefiles.AuditPolicy, cluster.EncryptionPath}
	for _, v := range settings.APIServer.Volumes {
		if strings.HasPrefix(v.Name, planefiles.VolumePrefix) && !slices.Contains(paths, v.Path) {
			paths = append(paths, v.Path)
		}
	}
	return paths, err
}
