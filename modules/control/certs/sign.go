package certs

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"regexp"
	"time"

	"github.com/kubekeel/kubekeel/modules/control/pki"
)

const (
	shortestLife = 365 * day
	// backdate allows for clocks that differ a little.
	backdate = 5 * time.Minute
	// kubeletMargin spares a kubelet, which replaces its own certificate in
	// time, a restart that it does not need.
	kubeletMargin = 180 * day
)

// authority is a CA that can sign.
type authority struct {
	cert *x509.Certificate
	key  crypto.PrivateKey
}

func newAuthority(cert *x509.Certificate, keyPEM []byte) (authority, error) {
	pair, err := tls.X509KeyPair(pki.Encode(cert.Raw), keyPEM)
	return authority{cert, pair.PrivateKey}, err
}

// due reports whether renewal replaces a certificate.
func due(f found, now time.Time) bool {
	return !f.IsCA && (!f.kubelets() || f.NotAfter.Sub(now) < kubeletMargin)
}

// renewedUntil keeps the length of a certificate's life, within a year and the CA's end.
func renewedUntil(old, ca *x509.Certificate, now time.Time) time.Time {
	end := now.Add(max(old.NotAfter.Sub(old.NotBefore)-backdate, shortestLife))
	if end.After(ca.NotAfter) {
		return ca.NotAfter
	}
	return end
}

// reissue signs old again with new dates. The key stays, so one file changes,
// and no interruption can leave a certificate beside another's key.
func (a authority) reissue(old *x509.Certificate, now time.Time) ([]byte, error) {
	template := *old
	template.SerialNumber, template.SignatureAlgorithm = nil, x509.UnknownSignatureAlgorithm
	template.NotBefore, template.NotAfter = now.Add(-backdate), renewedUntil(old, a.cert, now)
	return x509.CreateCertificate(rand.Reader, &template, a.cert, old.PublicKey, a.key)
}

// Reissue has another CA sign a certificate, for the same key and names.
func Reissue(ca tls.Certificate, old *x509.Certificate, now time.Time) ([]byte, error) {
	return authority{ca.Leaf, ca.PrivateKey}.reissue(old, now)
}

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\r?\n?`)
	embedded = regexp.MustCompile(`(client-certificate-data: )(\S+)`)

	errReplaced = errors.New("it was replaced during the run; run the same command again")
)

// swap puts one certificate in the place of another, in a PEM file or a
// kubeconfig, and leaves every other byte.
func swap(text, old, renewed []byte) ([]byte, error) {
	var seen bool
	inPEM := func(text []byte) []byte {
		return pemBlock.ReplaceAllFunc(text, func(block []byte) []byte {
			cert := pki.First(block)
			if cert == nil || (!bytes.Equal(cert.Raw, old) && !bytes.Equal(cert.Raw, renewed)) {
				return block
			}
			seen = true
			return pki.Encode(renewed)
		})
	}
	text = embedded.ReplaceAllFunc(inPEM(text), func(line []byte) []byte {
		parts := embedded.FindSubmatch(line)
		decoded, err := base64.StdEncoding.AppendDecode(nil, parts[2])
		if err != nil {
			return line
		}
		return base64.StdEncoding.AppendEncode(bytes.Clone(parts[1]), inPEM(decoded))
	})
	if !seen {
		return nil, errReplaced
	}
	return text, nil
}
