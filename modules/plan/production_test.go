package plan_test

import (
	"testing"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/survey"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestSecretsStayReadable(t *testing.T) {
	under := func(path string) survey.Host {
		return scene.With(member, func(h *survey.Host) { h.APIFlags = []config.Arg{{Name: cluster.EncryptionFlag, Value: path}} })
	}
	ours, theirs := under(cluster.EncryptionPath), under("/etc/keys/own.yaml")
	const on, own = "kubernetes: {encryptSecrets: true}", "kubernetes: {apiserverArgs: [encryption-provider-config=/etc/keys/own.yaml]}"
	for _, c := range []struct {
		name, file, refusal string
		hosts               hosts
		decide              func(plan.Request, survey.Found) (plan.Cluster, error)
	}{
		{"turning it on", on, "", hosts{member, member, member}, plan.Create},
		{"turning it off", "", "", hosts{ours, ours, member}, plan.Create},
		{"kk's keys in place of the user's", on, "which are not kk's", hosts{theirs, theirs, member}, plan.Create},
		{"the user's in place of kk's", own, "are under kk's keys", hosts{ours, ours, member}, plan.Create},
		{"on, with a control plane down", on, "has not reached node2", hosts{member, silent, member}, plan.Create},
		{"off, with one down", "", "has not reached node2", hosts{ours, silent, member}, plan.Create},
		{"a rotation with one down", on, "has not reached node2", hosts{ours, silent, member}, plan.RotateKey},
		{"a rotation with no key", on, "has no key", hosts{member, member, member}, plan.RotateKey},
		{"add nodes with settings that lack it", "", "have no encryptSecrets", hosts{ours, ours, member}, plan.Add},
		{"new CAs with a worker down", "", "node3 is none", hosts{member, member, silent}, plan.RotateCA},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scene.New(t, golden.TwoMasters+c.file, c.hosts...)
			_, err := c.decide(s.Request, s.Found)
			expect.Refusal(t, err, c.refusal)
		})
	}
}
