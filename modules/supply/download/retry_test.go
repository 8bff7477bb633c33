package download

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
)

func TestReadsRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90":                            90 * time.Second,
		"Mon, 02 Jan 2006 15:05:05 GMT": time.Minute,
		"Mon, 02 Jan 2006 15:00:00 GMT": 0,
		"-1":                            0,
		"soon":                          0,
		"":                              0,
	} {
		expect.Equal(t, retryAfter(http.Header{"Retry-After": {text}, "Date": {"Mon, 02 Jan 2006 15:04:05 GMT"}}), want)
	}
}

// The clock is synctest's, so nothing really waits.
func TestWaitsAsAskedWithinBounds(t *testing.T) {
	for name, c := range map[string]struct {
		err      error
		attempts int
		waited   time.Duration
	}{
		"a bearable limit": {&StatusError{Code: http.StatusTooManyRequests, RetryAfter: longestWait}, 5, 4 * longestWait},
		"a long limit":     {&StatusError{Code: http.StatusTooManyRequests, RetryAfter: longestWait + time.Second}, 1, 0},
		"a proxy's ban":    {&ProxyError{Code: http.StatusForbidden}, 1, 0},
		"a proxy's hiccup": {&ProxyError{Code: http.StatusBadGateway}, 5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, attempts := time.Now(), 0
				err := Retry{Pause: time.Millisecond}.Do(t.Context(), func() error {
					attempts++
					return c.err
				})
				expect.Equal(t, err, c.err)
				expect.Equal(t, attempts, c.attempts)
				expect.Equal(t, time.Since(start).Truncate(time.Second), c.waited)
			})
		})
	}
}
