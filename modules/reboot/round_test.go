package reboot

import (
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

func TestNext(t *testing.T) {
	now := time.Now()
	is := func(s stage) mark { return mark{Stage: s, Hosts: "all", At: now.Add(-time.Hour)} }
	old := func(s stage) mark { return mark{Stage: s, Hosts: "all", At: now.Add(-30 * 24 * time.Hour)} }
	none, batches := mark{}, Options{Hosts: "all", Batch: 2}
	for name, c := range map[string]struct {
		// marks are those of w1, m1, m2, w2 and w3. Only w2 needs a reboot.
		marks []mark
		Options
		batch, later string
	}{
		"control planes go first, and alone":        {[]mark{none, none, none, none, none}, batches, "m1", "m2 w1 w2 w3"},
		"the last takes no worker along":            {[]mark{is(due), is(done), is(due), is(due), is(due)}, batches, "m2", "w1 w2 w3"},
		"workers go in batches":                     {[]mark{is(due), is(done), is(done), is(due), is(due)}, batches, "w1 w2", "w3"},
		"what has begun is finished first":          {[]mark{none, none, none, none, old(rebooting)}, batches, "w3", "m1 m2 w1 w2"},
		"a run that was cut off as it ended ends":   {[]mark{none, is(done), none, none, is(done)}, batches, "", ""},
		"the end of another selection is not ours":  {[]mark{none, is(done), none, none, none}, Options{Hosts: "k8s", Batch: 1}, "m2", "w1 w2 w3"},
		"last month's reboot does not count":        {[]mark{old(due), old(done), old(done), old(due), old(due)}, batches, "m1", "m2 w1 w2 w3"},
		"--if-needed goes by the sign":              {[]mark{none, none, none, none, none}, Options{Batch: 1, IfNeeded: true}, "w2", ""},
		"a Pipeline file may be what sets the sign": {[]mark{none, none, none, none, none}, Options{Batch: 1, IfNeeded: true, Pipeline: "p"}, "m1", "m2 w1 w2 w3"},
	} {
		t.Run(name, func(t *testing.T) {
			var hosts []Host
			for i, name := range []string{"w1", "m1", "m2", "w2", "w3"} {
				role := config.RoleWorker
				if name[0] == 'm' {
					role = config.RoleControlPlane
				}
				hosts = append(hosts, Host{config.Host{Name: name, Roles: []string{role}}, c.marks[i], name == "w2"})
			}
			r := Next(plan.Cluster{Spec: cluster.Spec{Cluster: config.Cluster{Etcd: config.Etcd{Type: config.EtcdKubeadm}}}}, c.Options, hosts, now)
			expect.Equal(t, strings.Join(r.batch, " "), c.batch)
			expect.Equal(t, strings.Join(r.later, " "), c.later)
			expect.Equal(t, r.Ends, c.later == "")
		})
	}
}
