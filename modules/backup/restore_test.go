package backup

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestEachRestoreEndsAboveEveryRevisionBeforeIt(t *testing.T) {
	const first, writes = 700, 600_000
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	live := int64(first)
	restore := func(what string, revision int64) {
		t.Helper()
		now, live = now.Add(time.Minute), live+writes
		restored := revision + revisionBump(revision, now)
		if restored <= live {
			t.Errorf("%s gives revision %d, and a watcher has seen %d", what, restored, live)
		}
		live = restored
	}
	restore("a first restore", first)
	restore("the same backup again", first)
	later := live + 1
	restore("a backup of the restored cluster", later)
	restore("that backup again", later)
	restore("the older backup", first)
}

func TestAClockThatIsBehindStillRaisesTheRevision(t *testing.T) {
	restored := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	expect.Equal(t, revisionBump(restored.UnixMicro(), restored.AddDate(-1, 0, 0)), 1_000_000_000)
}

func TestWhatARestoreSetsAside(t *testing.T) {
	const ca = "the backup's CA"
	file := &File{Index: Index{Versions: golden.Versions}, keys: []key{{caName, []byte(ca)}}}
	member := scene.With(scene.Member, func(h *survey.Host) { h.CA = file.Saved().CA })
	cleared := scene.With(scene.At(survey.Restoring), func(h *survey.Host) { h.CA, h.Kubernetes = "", nil })
	type hosts = []survey.Host
	for _, c := range []struct {
		name  string
		hosts hosts
		want  string
	}{
		{"wiped hosts", nil, "record: node1 node2 node3; keys: node1 node2"},
		{"a running cluster", hosts{member, member, member}, "record: node1 node2; aside: node1 node2; keys: node1 node2"},
		{"a worker with another CA", hosts{member, member, scene.Member}, "record: node1 node2 node3; aside: node1 node2 node3; keys: node1 node2"},
		{"cut off between two hosts", hosts{cleared, scene.At(survey.Restoring), member}, "record: node1 node2; aside: node2; keys: node1 node2"},
		{"cut off after the data", hosts{scene.With(cleared, func(h *survey.Host) { h.Etcd.Data = true }), cleared, member}, "record: node1 node2; aside: node1; keys: node1 node2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.TwoMasters, c.hosts...)
			want, err := plan.Restore(s.Request, s.Found, file.Saved())
			expect.NoError(t, err)
			clear := NewRestore(want, progress.New(want.Cluster), kube.API{}, file).Clear()
			expect.Equal(t, s.Who(t, clear), c.want)
			// Nothing has been set aside here.
			expect.Equal(t, s.Do(t, clear, "stopped") != nil, c.hosts != nil)
		})
	}
}

func TestRestoredNodesAreUnheardOf(t *testing.T) {
	s := scene.New(t, golden.TwoMasters)
	api := scene.API{Answers: map[string]string{"/api/v1/nodes/node2": "{}", "/api/v1/nodes/node3": "{}"}}
	nodes, err := json.Marshal(struct{ Items []kube.Node }{[]kube.Node{scene.Node(s.Hosts[0], ""), scene.Node(s.Hosts[1], ""), scene.Node(s.Hosts[2], "")}})
	expect.NoError(t, err)
	api.Answers["/api/v1/nodes"] = string(nodes)
	expect.NoError(t, (&Restore{api: api.Kube()}).forget(t.Context(), s.Runtime.Host("node1")))
	expect.Contains(t, api.Changes(), "patch /api/v1/nodes/node2/status", "patch /api/v1/nodes/node3/status", "spec.nodeName%3Dnode2&gracePeriodSeconds=0")
	expect.Lacks(t, api.Changes(), "node1", "%3Dnode3")
}
