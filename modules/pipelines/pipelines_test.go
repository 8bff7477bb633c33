package pipelines

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cis"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/access"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/health/status"
	"github.com/kubekeel/kubekeel/modules/membership/nodes"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/reboot"
	"github.com/kubekeel/kubekeel/modules/supply"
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
func operations(t *testing.T, sections string) (all []*operation.Operation) {
	r := request(t, sections)
	commands := []Command{
		CreateCluster, Precheck, DeleteCluster(true), Deploy(nil), AddNodes, DeleteNodes([]string{"node2", "NODE3"}, nodes.Evict{}),
		Upgrade(upgrade.Options{Batch: 1}), RenewCerts, Backup(backup.Output{Path: filepath.Join(t.TempDir(), "backup")}), InitOS,
		CheckCerts(&certs.Inventory{}), Status(&status.Check{}), SupportBundle("bundle"),
		RotateKey, RotateCA, Audit(&cis.Report{}), Kubeconfig(access.Person{TTL: time.Hour}, "", &access.Kubeconfig{}), Reboot(reboot.Options{Hosts: "all", Batch: 1, BootTime: time.Hour}),
		func(r Request) (*operation.Operation, error) { return restore(r, &backup.File{}), nil },
	}
	if r.Pulls() {
		commands = append(commands, PushImages, func(r Request) (*operation.Operation, error) {
			r.Hosts = slices.Clone(r.Hosts)
			r.Hosts[2].Roles = append(r.Hosts[2].Roles, config.RoleRegistry)
			return InitRegistry(r)
		})
	}
	for _, command := range commands {
		op, err := command(r)
		expect.NoError(t, err)
		all = append(all, op)
	}
	return all
}

func request(t *testing.T, sections string) Request {
	return Request{
		Request:  plan.Request{Spec: cluster.Spec{Cluster: *golden.Cluster(t, sections, "site.yaml")}},
		Supplier: supply.Offline{Bundle: &artifact.Bundle{}},
	}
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
	op, err := CreateCluster(request(t, ""))
	expect.NoError(t, err)
	golden.Check(t, "graphs/create-cluster.txt", graph(op))
}
