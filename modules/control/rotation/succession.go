// Package rotation replaces the cluster's CAs: every host first trusts the old and
// the new, then gets certificates from the new, and then drops the old.
package rotation

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubekeel/kubekeel/modules/control/certs"
	"github.com/kubekeel/kubekeel/modules/control/pki"
)

// pass is one way over all hosts.
type pass string

const (
	trust   pass = "trust"
	reissue pass = "reissue"
	drop    pass = "drop"
)

var passes = []pass{trust, reissue, drop}

// succession is a CA and the one that follows it.
type succession struct {
	old, next *x509.Certificate
	// bridge is next, signed by old. A server shows it to clients that have yet to hear of next, as running pods have.
	bridge *x509.Certificate
	signer tls.Certificate
	key    []byte
}

// succeed makes the successor of a CA, and returns what the hosts keep until the rotation ends.
func succeed(old pki.Pair, now time.Time) ([]byte, error) {
	ca, err := old.Parse()
	if err != nil {
		return nil, err
	}
	if len(ca.Certificate) > 1 || ca.Leaf.CheckSignatureFrom(ca.Leaf) != nil {
		return nil, errors.New("another CA has issued it")
	}
	name, _, _ := strings.Cut(ca.Leaf.Subject.CommonName, "@")
	next, err := pki.New(&x509.Certificate{
		// Some programs tell CAs apart only by their names.
		Subject: pkix.Name{CommonName: name + "@" + now.UTC().Format("20060102T150405")},
		IsCA:    true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}, nil, now)
	if err != nil {
		return nil, err
	}
	same := *pki.First(next.Cert)
	same.SerialNumber, same.SignatureAlgorithm = nil, x509.UnknownSignatureAlgorithm
	bridge, err := x509.CreateCertificate(rand.Reader, &same, ca.Leaf, same.PublicKey, ca.PrivateKey)
	return slices.Concat(next.Cert, pki.Encode(bridge), pki.Encode(ca.Leaf.Raw), next.Key), err
}

func parseSuccession(text []byte) (s succession, err error) {
	if s.signer, err = tls.X509KeyPair(text, text); err != nil {
		return s, err
	}
	all, err := x509.ParseCertificates(slices.Concat(s.signer.Certificate...))
	if err != nil || len(all) != 3 {
		return s, errors.New("it does not hold three certificates")
	}
	s.next, s.bridge, s.old = all[0], all[1], all[2]
	s.key = text[bytes.LastIndex(text, []byte("-----BEGIN")):]
	return s, nil
}

var (
	// chain matches certificates that follow each other.
	chain    = regexp.MustCompile(`(?:-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----\s*)+`)
	embedded = regexp.MustCompile(`((?:certificate-authority|client-certificate)-data: )(\S+)`)
)

// rewrite returns a PEM file or a kubeconfig as a pass leaves it. What is past that pass stays as it is.
func (s succession) rewrite(text string, p pass, now time.Time) (_ string, err error) {
	inPEM := func(text string) string {
		return chain.ReplaceAllStringFunc(text, func(blocks string) string {
			had := decode(blocks)
			wanted, stepErr := s.step(had, p, now)
			if err = errors.Join(err, stepErr); slices.Equal(had, wanted) {
				return blocks
			}
			return encode(wanted)
		})
	}
	text = embedded.ReplaceAllStringFunc(inPEM(text), func(line string) string {
		parts := embedded.FindStringSubmatch(line)
		decoded, err := base64.StdEncoding.DecodeString(parts[2])
		if err != nil {
			return line
		}
		return parts[1] + base64.StdEncoding.EncodeToString([]byte(inPEM(string(decoded))))
	})
	return text, err
}

func (s succession) step(had []*x509.Certificate, p pass, now time.Time) ([]*x509.Certificate, error) {
	old, next := slices.IndexFunc(had, s.old.Equal), slices.IndexFunc(had, s.next.Equal)
	all := slices.Clone(had)
	switch {
	case len(had) == 0:
	case p == trust && old >= 0 && next < 0:
		return append(all, s.next), nil
	case p == reissue && old >= 0 && next > old:
		// The CA's key goes with the first.
		all[old], all[next] = all[next], all[old]
	case p == reissue && !had[0].IsCA && had[0].CheckSignatureFrom(s.old) == nil:
		signed, err := certs.Reissue(s.signer, had[0], now)
		if err != nil {
			return had, err
		}
		if all[0], err = x509.ParseCertificate(signed); servesOnly(had[0]) {
			all = slices.Insert(all, 1, s.bridge)
		}
		return all, err
	case p == drop && old >= 0 && next >= 0:
		return slices.Delete(all, old, old+1), nil
	}
	return all, nil
}

// servesOnly holds for the API's and the kubelets' certificates, which pods verify.
func servesOnly(c *x509.Certificate) bool {
	return slices.Equal(c.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth})
}

// decode returns none if one cannot be read, so that such a file stays as it is.
func decode(text string) (all []*x509.Certificate) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil
		}
		all = append(all, c)
	}
	return all
}

func encode(all []*x509.Certificate) (text string) {
	for _, c := range all {
		text += string(pki.Encode(c.Raw))
	}
	return text
}
