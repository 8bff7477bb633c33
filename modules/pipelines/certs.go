package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/control/certs"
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
			renewal := certs.NewRenewal(s.want.Spec, s.pods)
			s.Check(renewal.Authorities(), s.Check(renewal.Module()))
			s.InOrder(s.Change(renewal.Sign()), renewal.Restart(), s.planes.Kubeconfig())
		}),
	}, nil
}
