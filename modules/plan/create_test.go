package plan_test

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

var clean, silent, member = scene.Clean, scene.Silent, scene.Member

type hosts = []survey.Host

// those names the hosts of which something holds.
func those(s scene.Scene, holds func(*runtime.Host) bool) string {
	var names []string
	for _, h := range s.Runtime.Hosts() {
		if holds(h) {
			names = append(names, h.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestCreateFromEachState(t *testing.T) {
	upgrading := scene.With(member, func(h *survey.Host) { h.Upgrading = "v1.35.1" })
	claimed := scene.With(clean, func(h *survey.Host) { h.Cluster, h.Phase = "sample", survey.Preparing })
	// node1 and node2 are control planes.
	for _, c := range []struct {
		name    string
		hosts   hosts
		seed    string
		ownData bool
		added   string
		refusal string
	}{
		{name: "bare hosts", seed: "node1", added: "node1 node2 node3"},
		{name: "cut off before kubeadm", hosts: hosts{claimed, claimed, claimed}, seed: "node1", added: "node1 node2 node3"},
		{name: "a silent worker", hosts: hosts{clean, clean, silent}, seed: "node1", added: "node1 node2"},
		{name: "cut off in init", hosts: hosts{clean, scene.At(survey.Initializing)}, seed: "node2", ownData: true, added: "node1 node2 node3"},
		{name: "cut off in a join", hosts: hosts{member, scene.At(survey.Joining), member}, added: "node2"},
		{name: "a reinstalled first master", hosts: hosts{clean, member, member}, added: "node1"},
		{name: "a worker that kubeadm has reset", hosts: hosts{member, member, scene.With(member, func(h *survey.Host) { h.Wiped = true })}, added: "node3"},
		{name: "whole", hosts: hosts{member, member, member}},
		{name: "restored on the first master", hosts: hosts{member, scene.At(survey.Restoring), member}, added: "node2"},
		{name: "a silent master", hosts: hosts{clean, silent}, refusal: "node2 did not answer"},
		{name: "an orphaned worker", hosts: hosts{clean, clean, member}, refusal: "will not start a second cluster"},
		{name: "an orphan that was joining", hosts: hosts{clean, clean, scene.At(survey.Joining)}, refusal: "will not start a second cluster"},
		{name: "two clusters of one name", hosts: hosts{member, scene.With(member, func(h *survey.Host) { h.CA = "other" })}, refusal: "different CAs"},
		{name: "another name", hosts: hosts{scene.With(member, func(h *survey.Host) { h.Cluster = "other" })}, refusal: "kk's cluster other"},
		{name: "KubeKey's", hosts: hosts{{Seen: true, KubeKey: true, Kubernetes: []string{"/etc/kubernetes/kubelet.conf"}}}, refusal: "that KubeKey built"},
		{name: "half deleted", hosts: hosts{member, member, scene.At(survey.Deleting)}, refusal: "removal of node3 was interrupted"},
		{name: "half restored", hosts: hosts{scene.At(survey.Restoring)}, refusal: "restore onto node1 was interrupted"},
		{name: "half upgraded", hosts: hosts{upgrading, member, member}, refusal: "upgrade to v1.35.1 was interrupted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.TwoMasters, c.hosts...)
			want, err := plan.Create(s.Request, s.Found)
			if !expect.Refusal(t, err, c.refusal) {
				expect.Equal(t, want.Seed.Name, c.seed)
				expect.Equal(t, want.Seed.OwnsData, c.ownData)
				expect.Equal(t, those(s, want.IsNew), c.added)
			}
		})
	}
}

func TestAddNeedsACluster(t *testing.T) {
	s := scene.New(t, "")
	_, err := plan.Add(s.Request, s.Found)
	expect.Error(t, err, "no control-plane host that answers")

	s = scene.New(t, "", member, member)
	s.Found.Live.Applied.Cluster = "stored"
	want, err := plan.Add(s.Request, s.Found)
	expect.NoError(t, err)
	expect.Equal(t, those(s, want.IsNew), "node3")
	expect.Equal(t, want.Kept.Cluster, "stored")
}

func TestAJoiningNodeFirstUsesAMasterThatRuns(t *testing.T) {
	s := scene.New(t, golden.TwoMasters+"controlPlaneEndpoint: {internalLoadbalancer: haproxy}", clean, member, clean)
	want := s.Planned(t)
	for _, h := range s.Hosts {
		expect.Equal(t, want.FirstEndpoint(h), s.Hosts[1].InternalAddress)
	}
}

func TestWhatTheClusterKeepsStaysOutOfTheRequest(t *testing.T) {
	s := scene.New(t, "", scene.With(member, func(h *survey.Host) { h.Hardened, h.Volumes = true, "/volumes" }))
	want := s.Planned(t)
	expect.Equal(t, want.Hardened && want.Storage.Local, true)
	expect.Equal(t, s.Hardened || s.Storage.Local, false)
}

func TestWhatCannotChangeIsRefusedAtOnce(t *testing.T) {
	s := scene.New(t, "", scene.With(member, func(h *survey.Host) { h.Network = "bridge" }))
	s.Found.Live.DNSDomain, s.Found.Live.StackedEtcd = "other.local", true
	_, err := plan.Create(s.Request, s.Found)
	expect.Error(t, err, "kubernetes.dnsDomain cannot change", "etcd.type cannot change", "network.plugin cannot change")
}

func TestProxyMode(t *testing.T) {
	for _, c := range []struct {
		version, sections string
		live, want        config.ProxyMode
	}{
		{"v1.34.3", "", "", config.ProxyIPTables},
		{"v1.34.7", "", "", config.ProxyNFTables},
		{"v1.34.3", "kubernetes: {proxyMode: nftables}", "", config.ProxyNFTables},
		{"v1.34.3", "", config.ProxyNFTables, config.ProxyNFTables},
		{"v1.36.8", "", config.ProxyIPTables, config.ProxyIPTables},
	} {
		s := scene.New(t, c.sections)
		if c.live != "" {
			s = scene.New(t, c.sections, member)
			s.Found.Live.Version, s.Found.Live.ProxyMode = c.version, c.live
		}
		s.Catalog = scene.Catalog{scene.Release(c.version)}
		expect.Equal(t, s.Planned(t).ProxyMode, c.want)
	}
}
