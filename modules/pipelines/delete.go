package pipelines

import (
	"slices"

	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/reset"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/supply/registry"
	"github.com/kubekeel/kubekeel/runtime"
)

// DeleteCluster removes what kk installed; with all, containerd and its data too.
func DeleteCluster(all bool) operation.Stage {
	return func(s *cluster.State) (*operation.Operation, error) {
		op := &operation.Operation{Name: "delete cluster"}
		op.Check(reset.Survey(s))

		wiped := op.Change(reset.Module(s, task.AllHosts))
		op.Guard(operation.Safeguard{
			Change: wiped, Does: "ends the pods before their runtime goes", Protects: []operation.Change{op.Change(reset.Runtime(all), wiped)},
			Pending: func(rt *runtime.Runtime) bool {
				return all && slices.ContainsFunc(rt.Hosts(), func(h *runtime.Host) bool { return s.Host(h).RanKubeadm })
			},
		})
		op.Change(registry.Remove(s, all), wiped)
		op.Change(reset.Kubeconfig(s), wiped)
		return op, nil
	}
}
