package pipelines

import (
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/controlplane"
	"github.com/kubekeel/kubekeel/modules/host/reset"
	"github.com/kubekeel/kubekeel/modules/operation"
)

// CheckCerts fills an inventory of certificates.
func CheckCerts(inventory *certs.Inventory) *operation.Operation {
	op := &operation.Operation{Name: "certs check-expiration", ReadOnly: true}
	op.Check(inventory.Module())
	return op
}

// RenewCerts renews the certificates and the kubeconfigs. It needs no API.
func RenewCerts(s *cluster.State) (*operation.Operation, error) {
	op, r := &operation.Operation{Name: "certs renew"}, certs.NewRenewal(s)
	op.Check(r.Authorities(), op.Check(r.Module(), op.Check(reset.Survey(s))))
	op.InOrder(op.Change(r.Sign()), r.Restart(), controlplane.Kubeconfig(s))
	return op, nil
}
