package registry

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	lifetime    = 10 * 365 * 24 * time.Hour
	renewWithin = 90 * 24 * time.Hour
)

// identity is the certificate and key, in PEM, that all registry hosts share.
// It signs itself and is no authority, so trusting it trusts nothing else.
type identity struct{ certificate, key []byte }

// findIdentity returns the first on a registry host that is still good, or a new one.
func findIdentity(ctx context.Context, rt *runtime.Runtime, name string) (id identity, err error) {
	for _, h := range rt.Role(config.RoleRegistry) {
		if h.Conn() == nil {
			continue
		}
		if id.certificate, err = cluster.ReadFile(ctx, h, cluster.RegistryCertificatePath); err != nil {
			return id, err
		}
		if id.key, err = cluster.ReadFile(ctx, h, keyPath); err != nil || id.serves(name, time.Now()) {
			return id, err
		}
	}
	return newIdentity(name, time.Now())
}

func (id identity) serves(name string, now time.Time) bool {
	pair, err := tls.X509KeyPair(id.certificate, id.key)
	return err == nil && pair.Leaf.VerifyHostname(name) == nil && pair.Leaf.NotAfter.Sub(now) > renewWithin
}

func newIdentity(name string, now time.Time) (identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return identity{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kubekeel registry"},
		// A day early, for hosts whose clocks are behind.
		NotBefore: now.Add(-24 * time.Hour), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return identity{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return identity{
		certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		key:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, err
}
