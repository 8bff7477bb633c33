package reset

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestOnlyWhatIsKKsIsRemoved(t *testing.T) {
	claimed := scene.With(scene.Clean, func(h *survey.Host) { h.Cluster, h.Phase = "sample", survey.Preparing })
	withData := func(h *survey.Host) { h.Etcd.Data = true }
	withService := func(h *survey.Host) { h.Etcd = survey.EtcdService{Settings: true, DataDir: "/srv/etcd", Data: true} }
	dangerous := []string{"kubeadm", "etcd-data", "network", "folders", "files"}
	for _, c := range []struct {
		name string
		host survey.Host
		runs string
	}{
		{"a bare host", scene.Clean, ""},
		{"a bare host with somebody's etcd", scene.With(scene.Clean, withData), ""},
		{"a silent host", scene.Silent, ""},
		{"claimed, beside somebody's etcd", scene.With(claimed, withData), "files"},
		{"cut off after etcd", scene.With(claimed, withService), "etcd-data files"},
		{"cut off in init", scene.At(survey.Initializing), "kubeadm network folders files"},
		{"cut off in a join", scene.At(survey.Joining), "kubeadm network folders files"},
		{"cut off in a restore", scene.With(scene.At(survey.Restoring), withService), "kubeadm etcd-data network folders files"},
		{"a member", scene.With(scene.Member, withService), "kubeadm etcd-data network folders files"},
		{"cut off after kubeadm reset", scene.With(scene.At(survey.Deleting), func(h *survey.Host) { h.CA, h.Kubernetes, h.Wiped = "", nil, true }), "kubeadm network folders files"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, "", c.host)
			want := s.Undecided()
			m := Module(want, progress.New(want), task.AllHosts)
			// The record is marked before anything goes, and is among the last to go.
			expect.Equal(t, strings.HasPrefix(s.Who(t, m), "record: node1; "), c.runs != "")
			m.Tasks = slices.DeleteFunc(m.Tasks, func(each task.Task) bool { return !slices.Contains(dangerous, each.ID()) })
			expect.Equal(t, strings.NewReplacer(": node1", "", ";", "").Replace(s.Who(t, m)), c.runs)
		})
	}
}
