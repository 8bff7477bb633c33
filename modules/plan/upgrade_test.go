package plan_test

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestNextHopFromEachState(t *testing.T) {
	const old, next, last = "v1.34.3", "v1.35.12", "v1.36.8"
	at := func(release, upgrading string) survey.Host {
		return scene.With(member, func(h *survey.Host) { h.Versions, h.Upgrading = scene.Release(release), upgrading })
	}
	begun, through, done := at(old, next), at(next, next), at(next, "")
	// node1 and node2 are control planes.
	for _, c := range []struct {
		name    string
		hosts   hosts
		api     string
		skip    string
		to      string
		backup  bool
		behind  string
		later   int
		refusal string
	}{
		{name: "whole", hosts: hosts{member, member, member}, api: old, to: next, backup: true, behind: "node1 node2 node3", later: 1},
		{name: "marked on one host", hosts: hosts{begun, member, member}, api: old, to: next, behind: "node1 node2 node3", later: 1},
		{name: "the API is new", hosts: hosts{begun, begun, member}, api: next, to: next, behind: "node1 node2 node3", later: 1},
		{name: "one master is through", hosts: hosts{through, begun, member}, api: next, to: next, behind: "node2 node3", later: 1},
		{name: "only the worker is left", hosts: hosts{through, through, member}, api: next, to: next, behind: "node3", later: 1},
		{name: "the first hop is done", hosts: hosts{done, done, done}, api: next, to: last, backup: true, behind: "node1 node2 node3"},
		{name: "a skipped worker holds no hop up", hosts: hosts{done, done, member}, api: next, skip: "nodes-workers", to: last, backup: true, behind: "node1 node2 node3"},
		{name: "nor does a dead one", hosts: hosts{done, done, silent}, api: next, to: last, backup: true, behind: "node1 node2"},
		{name: "a worker passes a minor by", hosts: hosts{at(last, ""), at(last, ""), member}, api: last, to: last, behind: "node3"},
		{name: "nothing is left", hosts: hosts{at(last, ""), at(last, ""), at(last, "")}, api: last, to: last},
		{name: "a dead master", hosts: hosts{member, silent, member}, api: old, refusal: "node2 did not answer"},
		{name: "a host that has not joined", hosts: hosts{member, member, clean}, api: old, refusal: "node3 is not part of the cluster"},
		{name: "a worker too far behind", hosts: hosts{member, member, at("v1.32.3", "")}, api: old, skip: "nodes-workers", refusal: "more than 3 minors behind"},
		{name: "a newer cluster", hosts: hosts{member, member, member}, api: "v1.37.3", refusal: "does not downgrade"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.TwoMasters, c.hosts...)
			s.Catalog, s.Skip, s.Found.Live.Version = scene.Catalog{scene.Release(next), scene.Release(last)}, strings.Fields(c.skip), c.api
			hop, err := plan.NextHop(s.Request, s.Found, plan.Course{WithEtcd: true})
			if !expect.Refusal(t, err, c.refusal) {
				expect.Equal(t, hop.Versions.Kubernetes, c.to)
				expect.Equal(t, hop.NeedsBackup(), c.backup)
				expect.Equal(t, those(s, hop.IsBehind), c.behind)
				expect.Equal(t, len(hop.Later), c.later)
			}
		})
	}
}

func TestTheLastLiveNodeIsNotDrained(t *testing.T) {
	for _, c := range []struct {
		name    string
		hosts   hosts
		drained string
	}{
		{"all answer", hosts{member, member, member}, "node1 node2 node3"},
		{"one worker is dead", hosts{member, member, silent}, "node1 node2"},
		{"both are", hosts{member, silent, silent}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, "", c.hosts...)
			s.Catalog = scene.Catalog{scene.Release("v1.35.12")}
			hop, err := plan.NextHop(s.Request, s.Found, plan.Course{WithEtcd: true})
			expect.NoError(t, err)
			expect.Equal(t, those(s, hop.Drains), c.drained)
		})
	}
}

func TestNoHopIsPlannedTwice(t *testing.T) {
	s := scene.New(t, "", member, member, member)
	s.Catalog = scene.Catalog{scene.Release("v1.35.12"), scene.Release("v1.36.8")}
	_, err := plan.NextHop(s.Request, s.Found, plan.Course{Done: s.Catalog.Releases()[0]})
	expect.Error(t, err, "the hop to v1.35.12 has left a node at v1.34.3")
}
