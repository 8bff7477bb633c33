package etcd

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"
)

const (
	lifetime = 10 * 365 * 24 * time.Hour
	// backdate lets a host whose clock is behind the workstation's accept a new certificate.
	backdate = 24 * time.Hour
	// renewBefore is how near its end a certificate is replaced.
	renewBefore = 30 * 24 * time.Hour
)

// pair is a certificate and its key, in PEM.
type pair struct{ cert, key []byte }

// authority is etcd's CA.
type authority struct {
	pair
	parsed tls.Certificate
}

func parseAuthority(p pair) (*authority, error) {
	parsed, err := tls.X509KeyPair(p.cert, p.key)
	return &authority{p, parsed}, err
}

func newAuthority(now time.Time) (*authority, error) {
	p, err := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd-ca"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}, nil, now)
	if err != nil {
		return nil, err
	}
	return parseAuthority(p)
}

// identity is whom a certificate is for. One with no names is for a client only.
type identity struct {
	// file is the certificate's name in [CertDir], without .pem.
	file  string
	names []string
}

func (a *authority) issue(id identity, now time.Time) (pair, error) {
	cert := &x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd-" + id.file}, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if id.names != nil {
		cert.ExtKeyUsage = append(cert.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, name := range id.names {
		if ip := net.ParseIP(name); ip != nil {
			cert.IPAddresses = append(cert.IPAddresses, ip)
		} else {
			cert.DNSNames = append(cert.DNSNames, name)
		}
	}
	return sign(cert, a, now)
}

// sign makes a key for cert. With no authority, that key signs it.
func sign(cert *x509.Certificate, by *authority, now time.Time) (pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return pair{}, err
	}
	cert.NotBefore, cert.NotAfter = now.Add(-backdate), now.Add(lifetime)
	signer := tls.Certificate{Leaf: cert, PrivateKey: key}
	if by != nil {
		signer = by.parsed
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, cert, signer.Leaf, key.Public(), signer.PrivateKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return pair{
		cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, errors.Join(certErr, keyErr)
}

// accepts reports whether p is whole, is a's, has id's names and is not about to expire.
func (a *authority) accepts(p pair, id identity, now time.Time) bool {
	parsed, err := tls.X509KeyPair(p.cert, p.key)
	if err != nil {
		return false
	}
	cert := parsed.Leaf
	return cert.CheckSignatureFrom(a.parsed.Leaf) == nil && now.Add(renewBefore).Before(cert.NotAfter) &&
		!slices.ContainsFunc(id.names, func(name string) bool { return cert.VerifyHostname(name) != nil })
}
