package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

// longestWait is the most of a Retry-After that is sat out. A server that asks
// for more ends the attempts at once.
const longestWait = 2 * time.Minute

// Retry says how patient a download is.
type Retry struct {
	// Attempts is the most in a row that get no further. The default is five.
	Attempts int
	// Pause comes before the second attempt, and doubles. The default is half a second.
	Pause time.Duration
	// Silence ends an attempt that receives nothing. The default is a minute.
	Silence time.Duration
	// Warn, if set, is told of a wait that a server asked for.
	Warn func(string)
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
		status := StatusOf(err)
		r.announce(status)
		pause := cmp.Or(r.Pause, 500*time.Millisecond) << (failed - 1)
		select {
		case <-time.After(status.RetryAfter + pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// announce leaves the length out, so that many waits for one host make one warning.
func (r Retry) announce(status StatusError) {
	if r.Warn == nil || status.RetryAfter == 0 {
		return
	}
	cause := "is busy"
	if status.Code == http.StatusTooManyRequests {
		cause = "has a rate limit"
	}
	r.Warn(fmt.Sprintf("%s %s; kk waits as long as it asks, up to %.0f minutes at a time", status.Host, cause, longestWait.Minutes()))
}

func lasting(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsNotFound
	}
	if proxy, ok := errors.AsType[*ProxyError](err); ok {
		return proxy.Code < http.StatusInternalServerError && proxy.Code != http.StatusTooManyRequests
	}
	fault := FaultOf(err)
	return fault == FaultTLS || fault == FaultLogin || fault == FaultAbsent || is[*fs.PathError](err) || StatusOf(err).RetryAfter > longestWait
}
