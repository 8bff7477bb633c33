// Package pki makes and reads certificates, and knows which keys a cluster shares.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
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
)

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// Parse fails unless the key is the certificate's.
func (p Pair) Parse() (tls.Certificate, error) { return tls.X509KeyPair(p.Cert, p.Key) }

// Serves reports whether p is whole, has the names, and is still valid at that time.
func (p Pair) Serves(until time.Time, names ...string) bool {
	parsed, err := p.Parse()
	return err == nil && until.Before(parsed.Leaf.NotAfter) &&
		!slices.ContainsFunc(names, func(name string) bool { return parsed.Leaf.VerifyHostname(name) != nil })
}

// New makes a key for cert, and gives it ten years. With no ca, that key signs it.
func New(cert *x509.Certificate, ca *tls.Certificate, now time.Time) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	cert.NotBefore, cert.NotAfter, cert.BasicConstraintsValid = now.Add(-backdate), now.Add(lifetime), true
	if ca == nil {
		ca = &tls.Certificate{Leaf: cert, PrivateKey: key}
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, cert, ca.Leaf, key.Public(), ca.PrivateKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return Pair{Encode(certDER), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}, errors.Join(certErr, keyErr)
}

// WithNames returns cert with these names and addresses, and no others.
func WithNames(cert x509.Certificate, names ...string) *x509.Certificate {
	cert.DNSNames, cert.IPAddresses = nil, nil
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if ip := net.ParseIP(name); ip != nil {
			cert.IPAddresses = append(cert.IPAddresses, ip)
		} else {
			cert.DNSNames = append(cert.DNSNames, name)
		}
	}
	return &cert
}

// Encode returns a certificate in PEM.
func Encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// First returns the certificate with which a PEM text begins, or nil.
func First(text []byte) *x509.Certificate {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	cert, _ := x509.ParseCertificate(block.Bytes) // nil says enough
	return cert
}
