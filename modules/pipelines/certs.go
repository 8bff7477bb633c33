package pipelines

import (
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/certs"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/controlplane"
	"github.com/kubekeel/kubekeel/modules/reset"
)

// CheckCerts fills an inventory of certificates.
func CheckCerts(inventory *certs.Inventory) pipeline.Pipeline {
	return pipeline.Pipeline{Name: "certs check-expiration", ReadOnly: true, Modules: []pipeline.Module{inventory.Module()}}
}

// RenewCerts renews the certificates and the kubeconfigs. It needs no API.
func RenewCerts(s *cluster.State) pipeline.Pipeline {
	r := certs.NewRenewal(s)
	return pipeline.Pipeline{Name: "certs renew", Modules: []pipeline.Module{
		reset.Survey(s),
		after(r.Module(), "survey"),
		after(r.Authorities(), "certificates"),
		after(r.Sign(), "authorities"),
		after(r.Restart(), "renew"),
		after(controlplane.Kubeconfig(s), "restart"),
	}}
}
