package registry

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const renewBefore = 90 * 24 * time.Hour

// findIdentity returns the certificate and key that all registry hosts share: the
// first on one of them that is still good, or a new pair.
func findIdentity(ctx context.Context, rt *runtime.Runtime, name string) (pki.Pair, error) {
	for _, h := range rt.Role(config.RoleRegistry) {
		if h.Conn() == nil {
			continue
		}
		texts, err := cluster.ReadFiles(ctx, h, cluster.RegistryCertificatePath, keyPath)
		if err != nil {
			return pki.Pair{}, err
		}
		if p := (pki.Pair{Cert: texts[0], Key: texts[1]}); p.Serves(time.Now().Add(renewBefore), name) {
			return p, nil
		}
	}
	// It signs itself and is no authority, so trusting it trusts nothing else.
	return pki.New(pki.WithNames(x509.Certificate{
		Subject:  pkix.Name{CommonName: "kubekeel registry"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, name), nil, time.Now())
}
