package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/containerd"
	"github.com/kubekeel/kubekeel/modules/controlplane"
	"github.com/kubekeel/kubekeel/modules/endpoint"
	"github.com/kubekeel/kubekeel/modules/etcd"
	"github.com/kubekeel/kubekeel/modules/hostos"
	"github.com/kubekeel/kubekeel/modules/images"
	"github.com/kubekeel/kubekeel/modules/kubelet"
	"github.com/kubekeel/kubekeel/modules/packages"
	"github.com/kubekeel/kubekeel/modules/preflight"
	"github.com/kubekeel/kubekeel/modules/registry"
	"github.com/kubekeel/kubekeel/modules/reset"
)

// Backup saves etcd's data and the cluster's keys. It needs no API.
func Backup(s *cluster.State, path string) pipeline.Pipeline {
	return pipeline.Pipeline{Name: "etcd backup", ReadOnly: true, SkipUnreachable: true, Modules: inOrder(
		reset.Survey(s),
		backup.Save(s, func() string { return path }),
	)}
}

// Restore brings a backup back on the first control plane. [CreateCluster] then adds the other hosts.
func Restore(s *cluster.State, r *backup.Restore) pipeline.Pipeline {
	checks := preflight.New(s)
	seed := cluster.Group{Hosts: s.FirstMaster}
	return pipeline.Pipeline{Name: "etcd restore", Modules: inOrder(
		// These only look.
		r.Survey(),
		checks.Module(),
		cluster.Supply(s),
		packages.Check(s),
		registry.Check(s),

		hostos.Claim(s),
		preInstall(s),
		packages.Install(s),
		prepareOS(s, checks),
		registry.Push(s),
		containerd.Module(s, seed),
		images.Core(s, seed),
		r.Clear(),
		kubelet.Module(s, seed),
		etcd.Install(s),
		r.Data(),
		etcd.Module(s),
		endpoint.Seed(s),
		controlplane.Init(s),
		controlplane.Settings(s),
		r.Nodes(),
	)}
}
