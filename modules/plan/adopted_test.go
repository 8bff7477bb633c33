package plan_test

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/origin"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

// adopted returns a cluster whose hosts all have KubeKey's layout.
func adopted(t *testing.T) scene.Scene {
	inherited := scene.With(member, func(h *survey.Host) {
		h.Versions = artifact.Versions{Kubernetes: golden.Versions.Kubernetes, Etcd: "3.5.13-0", Containerd: "v1.7.13"}
		h.Adopted, h.Inherited, h.InheritedRuntime, h.ForeignContainerd = true, true, true, "/usr/bin/containerd"
	})
	s := scene.New(t, golden.TwoMasters, inherited, inherited, inherited)
	s.Origin = &origin.Origin{Repository: "kubesphere", APIPort: 6443}
	return s
}

func withEtcd(kubernetes, etcd string) artifact.Versions {
	v := scene.Release(kubernetes)
	v.Etcd = etcd
	return v
}

func TestAnAdoptedClusterStaysAsItIs(t *testing.T) {
	s := adopted(t)
	want := s.Planned(t)
	expect.Equal(t, those(s, want.Inherits), "node1 node2 node3")
	expect.Equal(t, want.KubernetesImage("kube-proxy"), "kubesphere/kube-proxy:"+golden.Versions.Kubernetes)

	s.Waiting = []origin.Difference{{Key: "v in kubernetes.kubeletArgs", File: "3"}}
	_, err := plan.Create(s.Request, s.Found)
	expect.Error(t, err, "v in kubernetes.kubeletArgs", "kk upgrade")
	_, err = plan.Add(s.Request, s.Found)
	expect.NoError(t, err)
}

func TestAnUpgradeTakesItOver(t *testing.T) {
	const running, next = "v1.34.3", "v1.35.12"
	for _, c := range []struct {
		name              string
		catalog           scene.Catalog
		to, etcd, refusal string
	}{
		{name: "at its own release", catalog: scene.Catalog{withEtcd(running, "3.5.36-0")}, to: running, etcd: "3.5.36-0"},
		{name: "straight on", catalog: scene.Catalog{withEtcd(running, "3.5.36-0"), withEtcd(next, "3.5.36-0")}, to: next, etcd: "3.5.36-0"},
		{name: "etcd first", catalog: scene.Catalog{withEtcd(running, "3.5.36-0"), withEtcd(next, "3.6.17-0")}, to: running, etcd: "3.5.36-0"},
		{name: "no way for etcd", catalog: scene.Catalog{withEtcd(next, "3.6.17-0")}, refusal: "etcd must be at v3.5.32"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := adopted(t)
			s.Catalog = c.catalog
			hop, err := plan.NextHop(s.Request, s.Found, plan.Course{WithEtcd: true})
			if !expect.Refusal(t, err, c.refusal) {
				expect.Equal(t, hop.Versions.Kubernetes+" "+hop.Versions.Etcd, c.to+" "+c.etcd)
				expect.Equal(t, those(s, hop.Drains)+"|"+those(s, hop.Inherits)+"|"+hop.Found.Host("node3").ForeignContainerd, "node1 node2 node3||")
				expect.Equal(t, hop.NeedsBackup(), true)
				expect.Equal(t, hop.KubernetesImage("kube-proxy"), "registry.k8s.io/kube-proxy:"+c.to)
			}
		})
	}
}

func TestOnlyAnAdoptedClusterMayHaveDocker(t *testing.T) {
	s := adopted(t)
	s.Kubernetes.ContainerManager = config.Docker
	s.Planned(t)
	s.Origin = nil
	_, err := plan.Create(s.Request, s.Found)
	expect.Error(t, err, "containerManager is docker")
}
