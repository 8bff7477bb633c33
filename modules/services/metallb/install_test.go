package metallb

import (
	"testing"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestRendered(t *testing.T) {
	for _, c := range []struct{ name, roles, sections string }{
		{"own-address.txt", "cww", "loadBalancer: {type: metallb}"},
		{"masters-only.txt", "ccc", `registry: {privateRegistry: "registry.example:5000"}
loadBalancer:
  namespace: lb
  enforcePodSecurity: false
  affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}
  tolerations: [{key: "it's: a key", operator: Exists}]
  values: {speaker: {logLevel: debug}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := New(scene.New(t, c.sections).Undecided(), kube.API{}, nil)
			m.layout, m.ports = sample(c.roles, nft), []int{22, 6443}
			m.layout.nodes[0].hostname = "node1"
			var err error
			m.pool, err = m.layout.pool(nil, nil)
			expect.NoError(t, err)
			values, err := m.values()
			expect.NoError(t, err)
			files := []action.Copy{
				m.namespace(nil).Manifest, m.applyPool(nil).Manifest,
				{Dest: "kk's values", Source: action.Bytes(values[0])}, {Dest: "the file's values", Source: action.Bytes(values[1])},
			}
			if m.pool.owner != nil {
				files = append(files, m.guard(nil).Manifest)
			}
			golden.Files(t, c.name, files...)
		})
	}
}
