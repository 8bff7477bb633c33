package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Retry says how patient a download is.
type Retry struct {
	// Attempts is the most in a row that get no further. The default is five.
	Attempts int
	// Pause comes before the second attempt, and doubles. The default is half a second.
	Pause time.Duration
	// Silence ends an attempt that receives nothing. The default is a minute.
	Silence time.Duration
}

// advancedError is the failure of an attempt that got further than any before.
type advancedError struct{ error }

func (e advancedError) Unwrap() error { return e.error }

// Do calls f until it succeeds, fails for good, or is out of attempts.
func (r Retry) Do(ctx context.Context, f func() error) error {
	for failed := 0; ; {
		err := f()
		if is[advancedError](err) {
			failed = 0
		}
		if failed++; err == nil || failed == cmp.Or(r.Attempts, 5) || ctx.Err() != nil || lasting(err) {
			return err
		}
		pause := cmp.Or(r.Pause, 500*time.Millisecond) << (failed - 1)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func lasting(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsNotFound
	}
	fault := FaultOf(err)
	return fault == FaultTLS || fault == FaultLogin || fault == FaultAbsent || is[*fs.PathError](err)
}

// Fault is the layer at which a request failed.
type Fault int

// The faults.
const (
	FaultOther Fault = iota
	FaultDNS
	FaultConnection
	FaultTLS
	FaultLogin
	FaultAbsent
)

// FaultOf classifies the error of a download or of a request to a registry.
func FaultOf(err error) Fault {
	code := 0
	if e, ok := errors.AsType[*StatusError](err); ok {
		code = e.Code
	} else if e, ok := errors.AsType[*transport.Error](err); ok {
		code = e.StatusCode
	}
	switch {
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return FaultLogin
	case code == http.StatusNotFound, code == http.StatusGone:
		return FaultAbsent
	case is[*net.DNSError](err):
		return FaultDNS
	case is[*tls.CertificateVerificationError](err), is[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch),
		// A server's alert, such as "certificate required", has no exported type.
		strings.Contains(err.Error(), "remote error: tls:"):
		return FaultTLS
	case is[*net.OpError](err):
		return FaultConnection
	}
	return FaultOther
}
