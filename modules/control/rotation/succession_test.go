package rotation

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/test/expect"
)

func verifies(roots, file string) bool {
	o := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	o.Roots.AppendCertsFromPEM([]byte(roots))
	o.Intermediates.AppendCertsFromPEM([]byte(file))
	_, err := pki.First([]byte(file)).Verify(o)
	return err == nil
}

func TestNeighbouringPassesTrustEachOther(t *testing.T) {
	now := time.Now()
	old, err := pki.New(&x509.Certificate{Subject: pkix.Name{CommonName: "kubernetes"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, nil, now)
	expect.NoError(t, err)
	ca, _ := old.Parse()
	issue := func(use x509.ExtKeyUsage) string {
		pair, err := pki.New(&x509.Certificate{Subject: pkix.Name{CommonName: "leaf"}, ExtKeyUsage: []x509.ExtKeyUsage{use}}, &ca, now)
		expect.NoError(t, err)
		return string(pair.Cert) + string(pair.Key)
	}
	text, err := succeed(old, now)
	expect.NoError(t, err)
	s, err := parseSuccession(text)
	expect.NoError(t, err)

	const line = "certificate-authority-data: "
	type host struct{ roots, server, client, kubeconfig string }
	states := []host{{string(old.Cert), issue(x509.ExtKeyUsageServerAuth), issue(x509.ExtKeyUsageClientAuth), line + base64.StdEncoding.EncodeToString(old.Cert)}}
	for i, p := range passes {
		before := states[i]
		h := before
		for _, file := range []*string{&h.roots, &h.server, &h.client, &h.kubeconfig} {
			*file, err = s.rewrite(*file, p, now)
			expect.NoError(t, err)
			for _, earlier := range passes[:i+1] {
				again, _ := s.rewrite(*file, earlier, now)
				expect.Equal(t, again, *file)
			}
		}
		expect.Equal(t, verifies(before.roots, h.client) && verifies(h.roots, before.client) && verifies(h.roots, before.server), true)
		expect.Equal(t, verifies(string(old.Cert), h.server), true)
		expect.Equal(t, h.kubeconfig, line+base64.StdEncoding.EncodeToString([]byte(h.roots)))
		states = append(states, h)
	}
	last := states[len(states)-1]
	expect.Equal(t, verifies(last.roots, states[0].client), false)
	expect.Equal(t, strings.Count(last.roots, "BEGIN"), 1)
	for _, pair := range []pki.Pair{{Cert: []byte(last.roots), Key: s.key}, {Cert: []byte(last.server), Key: []byte(last.server)}} {
		_, err := pair.Parse()
		expect.NoError(t, err)
	}
}
