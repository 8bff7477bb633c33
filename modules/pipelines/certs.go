package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/rotation"
	"github.com/kubekeel/kubekeel/modules/operation"
	"github.com/kubekeel/kubekeel/modules/plan"
)

// CheckCerts fills an inventory of certificates.
func CheckCerts(inventory *certs.Inventory) Command {
	return func(r Request) (*operation.Operation, error) {
		return &operation.Operation{
			Name: "certs check-expiration", ReadOnly: true,
			Graph: inquire(r).unplanned(func(s *site) { s.Check(inventory.Module()) }),
		}, nil
	}
}

// RenewCerts renews the certificates and the kubeconfigs. It needs no API.
func RenewCerts(r Request) (*operation.Operation, error) {
	q := inquire(r)
	return &operation.Operation{
		Name:   "certs renew",
		Survey: []step{q.hosts(plan.NoOthers)},
		Graph: q.unplanned(func(s *site) {
			renewal := certs.NewRenewal(s.want.Spec)
			s.Check(renewal.Authorities(), s.Check(renewal.Module()))
			restart := certs.Restart{Renewal: renewal, Pods: s.pods, Kubelets: s.kubelets, Roll: s.roll}
			s.InOrder(s.Change(renewal.Sign()), restart.Module(), s.planes.Kubeconfig())
		}),
	}, nil
}

// RotateCA replaces the CAs, in a stage for each pass over the hosts and one for the end.
func RotateCA(r Request) (*operation.Operation, error) {
	q := inquire(r)
	want, state := q.undecided(), &rotation.State{}
	return &operation.Operation{
		Name:   "certs rotate-ca",
		Survey: []step{q.hosts(plan.Rotatable), q.finishRestarts, q.ownCluster, planInto(q, &want, plan.RotateCA), func() pipeline.Module { return state.Look(&want) }},
		Graph: func() *operation.Graph {
			return q.site(want).rotateCA(state, func() (*operation.Operation, error) { return RotateCA(r) })
		},
	}, nil
}

func (s *site) rotateCA(state *rotation.State, next operation.Stage) *operation.Graph {
	r := rotation.Rotation{State: state, Want: s.want, API: s.api, Pods: s.pods, Kubelets: s.kubelets, Roll: s.roll}
	saved := s.backUp("ca-rotation", !s.want.RotatesCA())
	passed := s.Change(r.Pass(), saved)
	s.Guard(operation.Safeguard{Change: passed, Does: "no host can be left out of", Protects: []operation.Change{passed}})
	if state.Ends() {
		s.InOrder(passed, s.planes.Kubeconfig(), r.End(), s.health())
	} else if s.want.Selects(passed.String(), "keep") {
		s.Next = next
	}
	return s.Graph
}
