package etcd

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"

	"github.com/kubekeel/kubekeel/modules/control/pki"
)

// renewBefore is how near its end a certificate is replaced.
const renewBefore = 30 * 24 * time.Hour

// authority is etcd's CA.
type authority struct {
	pki.Pair
	parsed tls.Certificate
}

func parseAuthority(p pki.Pair) (*authority, error) {
	parsed, err := p.Parse()
	return &authority{p, parsed}, err
}

func newAuthority(now time.Time) (*authority, error) {
	p, err := pki.New(&x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd-ca"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}, nil, now)
	if err != nil {
		return nil, err
	}
	return parseAuthority(p)
}

// identity is whom a certificate is for. One with no names is for a client only.
type identity struct {
	// file is the certificate's name in [etcdkind.CertDir], without .pem.
	file  string
	names []string
}

func (a *authority) issue(id identity, now time.Time) (pki.Pair, error) {
	cert := x509.Certificate{
		Subject:  pkix.Name{CommonName: "etcd-" + id.file},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if id.names != nil {
		cert.ExtKeyUsage = append(cert.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	return pki.New(pki.WithNames(cert, id.names...), &a.parsed, now)
}

// accepts reports whether p is whole, is a's, has id's names and is not about to expire.
func (a *authority) accepts(p pki.Pair, id identity, now time.Time) bool {
	cert := pki.First(p.Cert)
	return cert != nil && cert.CheckSignatureFrom(a.parsed.Leaf) == nil && p.Serves(now.Add(renewBefore), id.names...)
}
