package nodes

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
)

func TestPatchFor(t *testing.T) {
	worker := config.Host{Roles: []string{config.RoleWorker}}
	database := config.Host{
		Roles: worker.Roles, Labels: map[string]string{"disk": "ssd"},
		Taints: []config.Taint{{Key: "dedicated", Value: "db", Effect: "NoSchedule"}},
	}
	const asDatabase = `{"metadata": {"resourceVersion": "7",
		"labels": {"disk": "ssd", "theirs": "x", "node-role.kubernetes.io/worker": ""},
		"annotations": {"kubekeel.io/labels": "disk node-role.kubernetes.io/worker", "kubekeel.io/taints": "dedicated:NoSchedule"}},
		"spec": {"taints": [{"key": "theirs", "effect": "NoExecute"}, {"key": "dedicated", "value": "db", "effect": "NoSchedule"}]}}`

	for name, tc := range map[string]struct {
		node    string
		host    config.Host
		changes string
		patch   []string
	}{
		"as wanted": {node: asDatabase, host: database},
		"new": {
			node: `{}`, host: database,
			changes: "label disk=ssd, label node-role.kubernetes.io/worker=, taint dedicated=db:NoSchedule",
		},
		"only kk's own are removed": {
			node: asDatabase, host: worker,
			changes: "remove label disk, remove taint dedicated:NoSchedule",
			patch:   []string{`"resourceVersion":"7"`, `"labels":{"disk":null}`, `"taints":[{"key":"theirs","effect":"NoExecute"}]`},
		},
		"a control plane that becomes a worker loses its taint": {
			node: `{"metadata": {"annotations": {"kubekeel.io/taints": "node-role.kubernetes.io/control-plane:NoSchedule"}},
				"spec": {"taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]}}`,
			host:    config.Host{Roles: []string{config.RoleControlPlane, config.RoleWorker}},
			changes: "label node-role.kubernetes.io/worker=, remove taint node-role.kubernetes.io/control-plane:NoSchedule",
			patch:   []string{`"taints":[]`},
		},
		"a taint that kubeadm set is noted, and taints stay out of the patch": {
			node:    `{"spec": {"taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]}}`,
			host:    config.Host{Roles: []string{config.RoleControlPlane}},
			changes: "note which labels and taints are kk's",
			patch:   []string{`"spec":{}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var node kube.Node
			expect.NoError(t, json.Unmarshal([]byte(tc.node), &node))
			patch, changes := patchFor(node, tc.host)
			expect.Equal(t, strings.Join(changes, ", "), tc.changes)
			text, err := json.Marshal(patch)
			expect.NoError(t, err)
			expect.Contains(t, string(text), tc.patch...)
		})
	}
}
