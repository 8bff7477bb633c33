package pipelines

import (
	"testing"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/backup"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/nodes"
	"github.com/kubekeel/kubekeel/modules/upgrade"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

// Check finds a name that is used twice, or an order that names no module.
func TestEveryPipelineIsSound(t *testing.T) {
	for _, sections := range []string{
		"",
		golden.TwoMasters + "etcd: {type: kubeadm}\nnetwork: {plugin: none}\nloadBalancer: {type: metallb}\nstorage: {local: true}\nsystem: {preInstall: [{name: a, bash: 'true'}]}",
	} {
		state := func() *cluster.State { return cluster.New(golden.Cluster(t, sections), cluster.Options{}) }
		deploy, err := Deploy(state(), nil)
		expect.NoError(t, err)
		s := state()
		for _, p := range []pipeline.Pipeline{
			CreateCluster(state()), Precheck(state()), DeleteCluster(state(), true), deploy,
			AddNodes(state()), DeleteNodes(state(), []string{"node2", "NODE3"}, nodes.Evict{}),
			Upgrade(s, upgrade.New(s, upgrade.Options{Batch: 1})), RenewCerts(state()),
			Backup(state(), "backup"), Restore(s, backup.NewRestore(s, &backup.File{})),
			InitOS(state()), InitRegistry(state()), SupportBundle(state(), "bundle"),
		} {
			if err := p.Check(pipeline.Options{}); err != nil {
				t.Errorf("%s: %v", p.Name, err)
			}
		}
	}
}
