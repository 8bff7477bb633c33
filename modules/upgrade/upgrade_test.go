package upgrade

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fakeetcd"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestEachRunGoesOnWhereTheLastStopped(t *testing.T) {
	const next = "v1.35.12"
	member := scene.Member
	begun := scene.With(member, func(h *survey.Host) { h.Upgrading = next })
	through := scene.With(begun, func(h *survey.Host) { h.Versions = scene.Release(next) })
	type hosts = []survey.Host
	for _, c := range []struct {
		name            string
		hosts           hosts
		members         string
		backup          bool
		planes, drained string
		refusal         string
	}{
		{name: "whole", hosts: hosts{member, member, member}, members: "hhh", backup: true, planes: "node1 node2 node3", drained: "node1 node2 node3"},
		{name: "a member is down", hosts: hosts{member, member, member}, members: "hhd", refusal: "would lose etcd's quorum"},
		{name: "cut off as a member restarted", hosts: hosts{begun, begun, begun}, members: "hdh", planes: "node1 node2 node3", drained: "node1 node2 node3"},
		{name: "cut off in the second drain", hosts: hosts{through, begun, begun}, members: "hhh", planes: "node2 node3", drained: "node2 node3"},
		{name: "cut off in the services", hosts: hosts{through, through, through}, members: "hhh"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.ThreeMasters, c.hosts...)
			s.Catalog = scene.Catalog{scene.Release(next)}
			want, err := plan.NextHop(s.Request, s.Found, plan.Course{WithEtcd: true})
			expect.NoError(t, err)
			now := progress.New(want.Cluster)
			stock := supply.New(want.Cluster, now, nil)
			hop := New(want, Parts{Now: now, Stock: stock, Store: etcd.New(want.Cluster, now, fakeetcd.New(s.Spec, c.members), nil)}, Options{Batch: 1})
			if expect.Refusal(t, s.Do(t, hop.Check(), "route"), c.refusal) {
				return
			}
			first := func(m pipeline.Module) string {
				expect.Equal(t, m.Batch, 1)
				m.Tasks = m.Tasks[:1]
				_, hosts, _ := strings.Cut(s.Who(t, m), ": ")
				return hosts
			}
			expect.Equal(t, hop.want.NeedsBackup(), c.backup)
			expect.Equal(t, first(hop.ControlPlanes()), c.planes)
			expect.Equal(t, first(hop.Nodes(cluster.MasterGroup)), c.drained)
		})
	}
}
