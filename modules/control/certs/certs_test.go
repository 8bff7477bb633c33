package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/modules/control/pki"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/golden"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// issue signs template with ca, or with its own key if ca is nil.
func issue(t *testing.T, ca *authority, template x509.Certificate) (*x509.Certificate, []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	expect.NoError(t, err)
	if ca == nil {
		ca = &authority{&template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, ca.cert, key.Public(), ca.key)
	expect.NoError(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	expect.NoError(t, err)
	return pki.First(pki.Encode(der)), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
}

func newCA(t *testing.T) authority {
	t.Helper()
	ca, err := newAuthority(issue(t, nil, x509.Certificate{
		Subject: pkix.Name{CommonName: "kubernetes"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		NotBefore: now.Add(-1000 * day), NotAfter: now.Add(1000 * day),
	}))
	expect.NoError(t, err)
	return ca
}

func expired(t *testing.T, ca authority) (*x509.Certificate, []byte) {
	t.Helper()
	return issue(t, &ca, x509.Certificate{
		Subject:  pkix.Name{CommonName: "kubernetes-admin", Organization: []string{"kubeadm:cluster-admins"}},
		DNSNames: []string{"node1"}, IPAddresses: []net.IP{net.IPv4(203, 0, 113, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		NotBefore: now.Add(-400 * day), NotAfter: now.Add(-35 * day),
	})
}

func TestReissueChangesOnlyDatesAndSerial(t *testing.T) {
	ca := newCA(t)
	old, key := expired(t, ca)
	der, err := ca.reissue(old, now)
	expect.NoError(t, err)
	renewed := pki.First(pki.Encode(der))

	roots := x509.NewCertPool()
	roots.AddCert(ca.cert)
	options := x509.VerifyOptions{Roots: roots, CurrentTime: now, DNSName: "203.0.113.1", KeyUsages: old.ExtKeyUsage}
	_, err = old.Verify(options)
	expect.Error(t, err, "expired")
	_, err = renewed.Verify(options)
	expect.NoError(t, err)
	_, err = newAuthority(renewed, key)
	expect.NoError(t, err)
	expect.Equal(t, fmt.Sprint(renewed.Subject, renewed.DNSNames, renewed.ExtKeyUsage), fmt.Sprint(old.Subject, old.DNSNames, old.ExtKeyUsage))
	expect.Equal(t, renewed.SerialNumber.Cmp(old.SerialNumber) == 0, false)
}

func TestRenewedLife(t *testing.T) {
	for _, c := range []struct{ life, caLeft, want time.Duration }{
		{time.Minute, 3000 * day, 365 * day},
		{365*day + backdate, 3000 * day, 365 * day},
		{2000*day + backdate, 3000 * day, 2000 * day},
		{3650 * day, 3000 * day, 3000 * day},
		{365 * day, 10 * day, 10 * day},
	} {
		old := &x509.Certificate{NotBefore: now.Add(-c.life), NotAfter: now}
		expect.Equal(t, renewedUntil(old, &x509.Certificate{NotAfter: now.Add(c.caLeft)}, now).Sub(now), c.want)
	}
}

func TestWhatIsDue(t *testing.T) {
	for _, c := range []struct {
		path     string
		left     time.Duration
		ca, want bool
	}{
		{"/etc/kubernetes/pki/apiserver.crt", 364 * day, false, true},
		{"/etc/ssl/etcd/ssl/member-node1.pem", 3000 * day, false, true},
		{"/etc/kubernetes/pki/ca.crt", day, true, false},
		{kubeletFolder + "/kubelet-client-current.pem", 3000 * day, false, false},
		{kubeletFolder + "/kubelet-client-current.pem", -day, false, true},
		{"/etc/kubernetes/kubelet.conf", 300 * day, false, false},
		{kubeletServing, 30 * day, false, true},
	} {
		if got := due(found{Certificate: &x509.Certificate{IsCA: c.ca, NotAfter: now.Add(c.left)}, path: c.path}, now); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestSwapLeavesTheRestOfAFile(t *testing.T) {
	ca := newCA(t)
	old, key := expired(t, ca)
	renewed, err := ca.reissue(old, now)
	expect.NoError(t, err)
	b64 := base64.StdEncoding.EncodeToString
	for name, layout := range map[string]func(der []byte) []byte{
		"with its key and CA": func(der []byte) []byte {
			return bytes.Join([][]byte{pki.Encode(der), key, pki.Encode(ca.cert.Raw)}, nil)
		},
		"kubeconfig": func(der []byte) []byte {
			return fmt.Appendf(nil, "# mine\n    certificate-authority-data: %s\n    client-certificate-data: %s\n    client-key-data: %s\n", b64(pki.Encode(ca.cert.Raw)), b64(pki.Encode(der)), b64(key))
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, from := range [][]byte{old.Raw, renewed} {
				got, err := swap(layout(from), old.Raw, renewed)
				expect.NoError(t, err)
				expect.Equal(t, string(got), string(layout(renewed)))
			}
			other, _ := expired(t, ca)
			_, err := swap(layout(other.Raw), old.Raw, renewed)
			expect.Error(t, err, "replaced during the run")
		})
	}
}

func TestParseHolding(t *testing.T) {
	ca := newCA(t)
	leaf, _ := expired(t, ca)
	held, unreadable, err := parseHolding(fmt.Sprintf("%d\n\x00/ca.crt\x00/ca.key\x00%s\x00/empty.crt\x00\x00\x00/a.crt\x00/a.key\x00%s", now.Unix(), pki.Encode(ca.cert.Raw), pki.Encode(leaf.Raw)))
	expect.NoError(t, err)
	expect.Equal(t, fmt.Sprintln(held.now.Equal(now), unreadable, len(held.certs), held.certs[0].keyPath, held.certs[1].keyPath == ""), "true [/empty.crt] 2 /ca.key true\n")
}

func TestTimerFiles(t *testing.T) {
	golden.Files(t, "timer.golden", timerFiles("/run/my containerd.sock", 4)...)
}
