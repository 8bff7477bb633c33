package join

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/control/staticpod"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/secret"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fakeetcd"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func joins(want plan.Cluster, admin etcd.Admin) Joins {
	now := progress.New(want)
	api := new(scene.API).Kube()
	return New(want, now, api, etcd.New(want, now, admin, nil), staticpod.Pods{}, controlplane.New(want, now, api, etcd.Store{}, nil))
}

func TestAControlPlaneJoinsFromEachState(t *testing.T) {
	member, clean, joining := scene.Member, scene.Clean, scene.At(survey.Joining)
	type hosts = []survey.Host
	for _, c := range []struct {
		name  string
		hosts hosts
		// members are as for fakeetcd.New.
		members               string
		joins, calls, refusal string
	}{
		{name: "a new cluster", joins: "node2 node3"},
		{name: "after the seed", hosts: hosts{member, clean, clean}, members: "h--", joins: "node2 node3"},
		{name: "cut off before its member", hosts: hosts{member, joining, clean}, members: "h--", joins: "node2 node3"},
		{name: "cut off as a learner", hosts: hosts{member, joining, clean}, members: "hl-", joins: "node2 node3", calls: "remove node2 on node1"},
		{name: "cut off as a voter", hosts: hosts{member, member, joining}, members: "hhh", joins: "node3", calls: "save on node1, remove node3 on node1"},
		{name: "the first is reinstalled", hosts: hosts{clean, member, member}, members: "dhh", joins: "node1", calls: "save on node2, remove node1 on node2"},
		{name: "two of three are reinstalled", hosts: hosts{member, clean, clean}, members: "hdd", refusal: "has no quorum"},
		{name: "whole", hosts: hosts{member, member, member}, members: "hhh"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.ThreeMasters, c.hosts...)
			admin := fakeetcd.New(s.Spec, c.members)
			m := joins(s.Planned(t), admin).Masters()
			if expect.Refusal(t, s.Do(t, m, "stale"), c.refusal) {
				return
			}
			expect.Equal(t, strings.Join(admin.Calls, ", "), c.calls)
			m.Tasks = slices.DeleteFunc(m.Tasks, func(each task.Task) bool { return each.ID() != "kubeadm" })
			expect.Equal(t, strings.TrimPrefix(s.Who(t, m), "kubeadm: "), c.joins)
		})
	}
}

func TestANodeKeepsItsAddressAndItsRole(t *testing.T) {
	s := scene.New(t, "")
	master, worker := s.Hosts[0], s.Hosts[1]
	moved := worker
	moved.InternalAddress = master.InternalAddress
	for _, c := range []struct {
		inFile, inCluster config.Host
		member            bool
		refusal           string
	}{
		{worker, worker, true, ""},
		{worker, moved, false, "the cluster has a node node2 at 203.0.113.11"},
		{moved, master, true, "cannot lose the role"},
		{master, moved, true, "cannot gain the role"},
		// kubeadm labels a control plane last.
		{master, moved, false, ""},
	} {
		expect.Refusal(t, fits(c.inFile, new(scene.Node(c.inCluster, "")), c.member), c.refusal)
	}
}

func TestTheTokenIsMadeAndRemoved(t *testing.T) {
	var api scene.API
	invite := invitation{ID: "abcdef", Secret: secret.New("0123456789abcdef"), Expires: "2026-01-02T03:04:05Z"}
	expect.NoError(t, invite.create(t.Context(), api.Kube().On(nil)))
	expect.NoError(t, action.Do(t.Context(), nil, invite.revoke(api.Kube())))
	expect.Contains(t, api.Changes(), `"name":"bootstrap-token-abcdef"`, `"expiration":"2026-01-02T03:04:05Z"`, "delete /api/v1/namespaces/kube-system/secrets/bootstrap-token-abcdef")
}

func TestANodeChecksTheAPIAgainstTheCA(t *testing.T) {
	s := scene.New(t, "", scene.Member)
	env, err := input(t.Context(), s.Spec, s.Runtime.Host("node2"), &invitation{ID: "abcdef", Secret: secret.New("0123456789abcdef"), CA: "Y2E="})
	expect.NoError(t, err)
	files := strings.Join(env, "\n")
	expect.Contains(t, files, `certificate-authority-data: "Y2E="`, folder+"/discovery.yaml")
	expect.Lacks(t, strings.ToLower(files), "insecure", "unsafeskip")
}
