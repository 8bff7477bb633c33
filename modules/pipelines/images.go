package pipelines

import (
	"cmp"
	"fmt"

	"github.com/kubekeel/kubekeel/core/pipelinefile"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply/images"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// LoadImages puts a bundle's images on the selected nodes. With no selection they go to the file's registry, or else to all.
func LoadImages(selection string) Command {
	return func(r Request) (*operation.Operation, error) {
		if selection == "" && r.Pulls() {
			return PushImages(r)
		}
		return onNodes("artifact images load", r, selection, func(s *site, nodes task.Selector) {
			s.Check(s.images.Verify(r.Supplier.AtHand(), nodes))
			s.Change(s.images.Load(r.Supplier.AtHand(), nodes, images.AudienceOf(cmp.Or(selection, "all"))))
		})
	}
}

// UnpinImages lets the kubelets collect images that were loaded.
func UnpinImages(selection string, names []string) Command {
	return func(r Request) (*operation.Operation, error) {
		return onNodes("artifact images unpin", r, selection, func(s *site, nodes task.Selector) { s.Change(s.images.Release(nodes, names)) })
	}
}

func onNodes(name string, r Request, selection string, fill func(*site, task.Selector)) (*operation.Operation, error) {
	selected, err := pipelinefile.ParseHosts(cmp.Or(selection, "all"), &r.Cluster, nil)
	if err != nil {
		return nil, fmt.Errorf("--hosts: %w", err)
	}
	q := inquire(r)
	return &operation.Operation{
		Name: name, Survey: []step{q.hosts(plan.Upgradable)},
		Graph: q.unplanned(func(s *site) {
			fill(s, task.Selector(selected.Select).Where(func(h *runtime.Host) bool { return h.Has(config.RoleKubernetes) && s.want.WasMember(h) }))
		}),
	}, nil
}
