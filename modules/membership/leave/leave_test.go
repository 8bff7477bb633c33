package leave

import (
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/control/etcd"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/fakeetcd"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestRemovalFromEachState(t *testing.T) {
	member, silent, deleting := scene.Member, scene.Silent, scene.At(survey.Deleting)
	type hosts = []survey.Host
	for _, c := range []struct {
		name, leaving string
		hosts         hosts
		// members are as for fakeetcd.New.
		members      string
		losesAnswers bool

		drained, calls, refusal string
	}{
		{name: "a healthy member", leaving: "node1", hosts: hosts{member, member, member}, members: "hhh", drained: "evict: node1", calls: "save on node2, remove node1 on node2"},
		{name: "the answer is lost", leaving: "node3", hosts: hosts{member, member, member}, members: "hhh", losesAnswers: true, drained: "evict: node3", calls: "save on node1, remove node3 on node1"},
		{name: "cut off after etcd", leaving: "node3", hosts: hosts{member, member, member}, members: "hh-", drained: "evict: node3"},
		{name: "cut off in the reset", leaving: "node3", hosts: hosts{member, member, deleting}, members: "hh-"},
		{name: "cut off after the reset", leaving: "node3", hosts: hosts{member, member, scene.Clean}, members: "hh-"},
		{name: "a dead member", leaving: "node3", hosts: hosts{member, member, silent}, members: "hhd", calls: "save on node1, remove node3 on node1"},
		{name: "a learner needs no snapshot", leaving: "node3", hosts: hosts{member, member, scene.At(survey.Joining)}, members: "hhl", calls: "remove node3 on node1"},
		{
			name: "the dead go first", leaving: "node2 node3", hosts: hosts{member, member, silent}, members: "hhd", drained: "evict: node2",
			calls: "save on node1, remove node3 on node1, save on node1, remove node2 on node1",
		},
		{name: "a healthy one beside a dead one", leaving: "node2", hosts: hosts{member, member, silent}, members: "hhd", refusal: "would lose etcd's quorum"},
		{name: "no quorum", leaving: "node3", hosts: hosts{member, silent, silent}, members: "hdd", refusal: "has no quorum"},
		{name: "every control plane", leaving: "node1 node2 node3", hosts: hosts{member, member, member}, members: "hhh", refusal: "no control plane that answers would be left"},
		{name: "another's removal was cut off", leaving: "node2", hosts: hosts{member, member, deleting}, members: "hh-", refusal: "the removal of node3 was interrupted"},
		{name: "an unknown name", leaving: "node9", hosts: hosts{member, member, member}, members: "hhh", refusal: "neither the file nor the cluster"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.ThreeMasters, c.hosts...)
			s.Leaving = strings.Fields(c.leaving)
			admin := fakeetcd.New(s.Spec, c.members)
			admin.LosesAnswers = c.losesAnswers
			want, err := decide(t, s, admin)
			if expect.Refusal(t, err, c.refusal) {
				return
			}
			d := New(want.Cluster, kube.API{}, etcd.New(want.Cluster, progress.New(want.Cluster), admin, nil), nodes.Evict{})
			expect.Equal(t, s.Who(t, d.Drain()), c.drained)
			for _, task := range d.Etcd().Tasks {
				expect.NoError(t, s.Do(t, d.Etcd(), task.ID()))
			}
			expect.Equal(t, strings.Join(admin.Calls, ", "), c.calls)
			expect.Equal(t, want.ShrinksEtcd, c.calls != "")
		})
	}
}

func decide(t *testing.T, s scene.Scene, admin etcd.Admin) (Plan, error) {
	want, err := plan.Remove(s.Request, s.Found)
	if err != nil {
		return Plan{}, err
	}
	members, err := etcd.New(want, progress.New(want), admin, nil).Managed(t.Context(), s.Runtime)
	if err != nil {
		return Plan{}, err
	}
	return Decide(want, members)
}

func TestTheOnlyWayToTheAPIStays(t *testing.T) {
	s := scene.New(t, golden.TwoMasters+"etcd: {type: kubeadm}\ncontrolPlaneEndpoint: {address: 203.0.113.11}", scene.Member, scene.Member)
	s.Leaving = []string{"node1"}
	_, err := decide(t, s, fakeetcd.New(s.Spec, "hh"))
	expect.Error(t, err, "every node reaches the API at the address of node1")
}
