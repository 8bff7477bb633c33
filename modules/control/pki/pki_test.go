package pki

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestServes(t *testing.T) {
	now := time.Now()
	p, err := New(WithNames(x509.Certificate{}, "node1", "203.0.113.1"), nil, now)
	expect.NoError(t, err)
	other, err := New(&x509.Certificate{}, nil, now)
	expect.NoError(t, err)

	expect.Equal(t, p.Serves(now, "node1", "203.0.113.1"), true)
	expect.Equal(t, p.Serves(now, "node1", "node2"), false)
	expect.Equal(t, p.Serves(now.Add(lifetime), "node1"), false)
	expect.Equal(t, Pair{p.Cert, other.Key}.Serves(now), false)
	expect.Equal(t, Pair{p.Cert[:len(p.Cert)/2], p.Key}.Serves(now), false)
}
