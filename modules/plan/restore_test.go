package plan_test

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestRestoreFromEachState(t *testing.T) {
	restoring := scene.At(survey.Restoring)
	// node1 and node2 are control planes.
	for _, c := range []struct {
		name, spared, refusal string
		hosts                 hosts
	}{
		{name: "wiped hosts"},
		{name: "a running cluster", hosts: hosts{member, member, member}, spared: "node3"},
		{name: "marked on one host", hosts: hosts{restoring, member, member}, spared: "node3"},
		{name: "cut off in init", hosts: hosts{restoring, restoring, member}, spared: "node3"},
		{name: "cut off in the second stage", hosts: hosts{member, scene.At(survey.Joining), member}, spared: "node3"},
		{name: "a worker of a cluster that was built again", hosts: hosts{member, member, scene.With(member, func(h *survey.Host) { h.CA = "other" })}},
		{name: "a dead worker", hosts: hosts{member, member, silent}},
		{name: "a dead master", hosts: hosts{member, silent, member}, refusal: "may still run the cluster that is to be replaced"},
		{name: "upgraded since", hosts: hosts{member, member, scene.With(member, func(h *survey.Host) { h.Versions.Kubernetes = "v1.35.12" })}, refusal: "node3 has Kubernetes v1.35.12"},
		{name: "a newer etcd", hosts: hosts{scene.With(member, func(h *survey.Host) { h.Versions.Etcd = "3.7.4-0" })}, refusal: "with etcd 3.7.4-0"},
		{name: "another cluster's", hosts: hosts{scene.With(member, func(h *survey.Host) { h.Cluster = "other" })}, refusal: "kk's cluster other"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.TwoMasters, c.hosts...)
			s.Found.Live = nil
			want, err := plan.Restore(s.Request, s.Found, plan.Saved{Versions: golden.Versions, CA: member.CA, Hardened: true})
			if !expect.Refusal(t, err, c.refusal) {
				expect.Equal(t, want.Seed, plan.Seed{Name: "node1", Phase: survey.Restoring, OwnsData: true})
				expect.Equal(t, want.Hardened, true)
				expect.Equal(t, those(s, func(h *runtime.Host) bool { return want.Spares(h.Host) }), c.spared)
				expect.Equal(t, those(s, func(h *runtime.Host) bool { return want.ProgramsOn(h) == plan.Keep }), c.spared)
			}
		})
	}
}

func TestRollbackFromEachState(t *testing.T) {
	const hop = "v1.37.3"
	begun := scene.With(member, func(h *survey.Host) { h.Upgrading = hop })
	ahead := scene.With(member, func(h *survey.Host) { h.Versions.Kubernetes = hop })
	for _, c := range []struct {
		name, spared, refusal string
		hosts                 hosts
		needless              bool
	}{
		{name: "failed at a control plane", hosts: hosts{begun, begun, member}, spared: "node3"},
		{name: "failed at a worker", hosts: hosts{ahead, ahead, scene.With(member, func(h *survey.Host) { h.KubeletUnsettled = true })}},
		{name: "finished", hosts: hosts{ahead, ahead, ahead}},
		{name: "cut off", hosts: hosts{member, scene.At(survey.Restoring), member}, spared: "node3"},
		{name: "gone back already", hosts: hosts{member, member, member}, needless: true},
		{name: "upgraded further from elsewhere", hosts: hosts{scene.With(member, func(h *survey.Host) { h.Versions.Kubernetes = "v1.38.1" })}, refusal: "node1 has Kubernetes v1.38.1"},
		{name: "built again", hosts: hosts{scene.With(ahead, func(h *survey.Host) { h.CA = "other" })}, refusal: "another CA"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.TwoMasters, c.hosts...)
			s.Found.Live = nil
			want, err := plan.Restore(s.Request, s.Found, plan.Saved{Versions: golden.Versions, CA: member.CA, Undoes: hop})
			if expect.Refusal(t, err, c.refusal) {
				return
			}
			if expect.Equal(t, want.Needless, c.needless); !c.needless {
				expect.Equal(t, those(s, func(h *runtime.Host) bool { return want.Spares(h.Host) }), c.spared)
			}
		})
	}
}
