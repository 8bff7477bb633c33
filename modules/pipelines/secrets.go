package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
)

// RotateKey encrypts every Secret again, under a new key.
func RotateKey(r Request) (*operation.Operation, error) {
	q := inquire(r)
	want := q.undecided()
	return &operation.Operation{
		Name:   "secrets rotate-key",
		Survey: []step{q.hosts(plan.Ours), q.finishRestarts, q.ownCluster, planInto(q, &want, plan.RotateKey)},
		Graph: func() *operation.Graph {
			return q.site(want).with(func(s *site) { s.InOrder(s.backUp("key-rotation", true), s.keys.Rotate(), s.health()) })
		},
	}, nil
}
