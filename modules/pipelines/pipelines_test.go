package pipelines

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/upgrade"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

// files differ in all that decides which modules and tasks there are.
var files = map[string]string{
	"plain": "",
	"full": golden.TwoMasters + `etcd: {type: kubeadm}
network: {plugin: none}
loadBalancer: {type: metallb}
storage: {local: true}
registry: {privateRegistry: images.example}
system: {preInstall: [{name: a, bash: 'true'}]}
addons: [{name: site, sources: {yaml: {path: [site.yaml]}}}]`,
	"bridge":  "network: {plugin: bridge}",
	"flannel": "network: {plugin: flannel}",
	"cilium":  "network: {plugin: cilium}",
}

// operations builds every operation that a file allows.
func operations(t *testing.T, sections string) []*operation.Operation {
	state := func() *cluster.State {
		return cluster.New(golden.Cluster(t, sections, "site.yaml"), cluster.Options{Supplier: cluster.Offline{Bundle: &artifact.Bundle{}}})
	}
	s := state()
	all := []*operation.Operation{
		restore(s, backup.NewRestore(s, &backup.File{})), CheckCerts(&certs.Inventory{}), Status(status.New(state())), SupportBundle(state(), "bundle"),
	}
	for _, stage := range []operation.Stage{
		CreateCluster, Precheck, DeleteCluster(true), Deploy(nil), AddNodes, DeleteNodes([]string{"node2", "NODE3"}, nodes.Evict{}),
		Upgrade(upgrade.Options{Batch: 1}), RenewCerts, Backup(filepath.Join(t.TempDir(), "backup")), InitOS,
	} {
		op, err := stage(state())
		expect.NoError(t, err)
		all = append(all, op)
	}
	if s = state(); s.Pulls() {
		push, err := PushImages(state())
		expect.NoError(t, err)
		s.Hosts[2].Roles = append(s.Hosts[2].Roles, config.RoleRegistry)
		install, err := InitRegistry(s)
		expect.NoError(t, err)
		all = append(all, push, install)
	}
	return all
}

func TestReleasedNamesStay(t *testing.T) {
	var names []string
	for _, sections := range files {
		for _, op := range operations(t, sections) {
			expect.NoError(t, op.Validate(pipeline.Options{}))
			for _, m := range op.Modules() {
				names = append(names, op.Name+": "+m.Name)
				for _, task := range m.Tasks {
					names = append(names, op.Name+": "+m.Name+"/"+task.ID())
				}
			}
		}
	}
	golden.Keeps(t, "released-names.txt", names)
}

func graph(op *operation.Operation) []byte {
	var text []byte
	for _, m := range op.Modules() {
		line := m.Name
		if m.Required {
			line += " (always)"
		}
		if m.After != nil {
			line += ": after " + strings.Join(m.After, ", ")
		}
		text = append(text, line+"\n"...)
	}
	return text
}

func TestGraphs(t *testing.T) {
	for _, op := range operations(t, files["full"]) {
		name := strings.ReplaceAll(op.Name, " ", "-")
		// The only graph that depends on the file.
		if op.Name == "create cluster" {
			name += "-with-own-network"
		}
		golden.Check(t, "graphs/"+name+".txt", graph(op))
	}
	op, err := CreateCluster(cluster.New(golden.Cluster(t, ""), cluster.Options{}))
	expect.NoError(t, err)
	golden.Check(t, "graphs/create-cluster.txt", graph(op))
}
