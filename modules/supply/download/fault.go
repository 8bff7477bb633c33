package download

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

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
	FaultProxy
	FaultRateLimit
)

// FaultOf classifies the error of a download or of a request to a registry.
func FaultOf(err error) Fault {
	switch code := StatusOf(err).Code; {
	case is[*ProxyError](err):
		return FaultProxy
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return FaultLogin
	case code == http.StatusNotFound, code == http.StatusGone:
		return FaultAbsent
	case code == http.StatusTooManyRequests:
		return FaultRateLimit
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

// StatusError is an HTTP answer other than the file.
type StatusError struct {
	Code int
	// Host is the one that answered, after any redirects.
	Host string
	// LoginSent says that the request to Host carried a login or a token.
	LoginSent bool
	// RetryAfter is how long the server asked to be left alone, if it did.
	RetryAfter time.Duration
}

// NewStatusError describes a response.
func NewStatusError(response *http.Response) *StatusError {
	e := answerTo(response.Request, response.StatusCode)
	e.RetryAfter = retryAfter(response.Header)
	return &e
}

func answerTo(r *http.Request, code int) StatusError {
	// An OAuth login is in the body of a POST.
	loginSent := r.Header.Get("Authorization") != "" || r.Method == http.MethodPost
	return StatusError{Code: code, Host: r.URL.Host, LoginSent: loginSent}
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
	if e.RetryAfter > 0 {
		text += fmt.Sprintf(", and asks for a pause of %s", e.RetryAfter)
	}
	return text
}

// retryAfter reads seconds or a date. A date is set against the server's own
// clock, since the workstation's may be wrong.
func retryAfter(h http.Header) time.Duration {
	text := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(0, then.Sub(now).Round(time.Second))
}

// StatusOf returns the answer that an error stands for. Its Code is 0 if there was none.
func StatusOf(err error) StatusError {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return *e
	}
	if e, ok := errors.AsType[*transport.Error](err); ok && e.Request != nil {
		return answerTo(e.Request, e.StatusCode)
	}
	return StatusError{}
}

// ProxyError is a proxy's refusal to connect to a host.
type ProxyError struct {
	// Target is host:port.
	Target string
	Code   int
}

func (e *ProxyError) Error() string {
	return fmt.Sprintf("the proxy answered %d %s for %s", e.Code, http.StatusText(e.Code), e.Target)
}

// Remedy says what to do. mirrorFlag is the one that would avoid the host.
func (e *ProxyError) Remedy(mirrorFlag string) string {
	if e.Code == http.StatusProxyAuthRequired {
		return "Put the proxy's login in HTTPS_PROXY, as http://USER:PASSWORD@HOST:PORT."
	}
	return fmt.Sprintf("Allow %s in the proxy, list it in NO_PROXY, or use %s. docs/air-gap.md lists the hosts to allow.", strings.TrimSuffix(e.Target, ":443"), mirrorFlag)
}

// requestError is a [url.Error] without its URL, which may hold a token.
type requestError struct {
	error
	host string
}

func (e requestError) Unwrap() error { return e.error }

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return requestError{e.Err, HostOf(err)}
	}
	return err
}

// HostOf returns the host at which a request failed, or "". After a redirect,
// or at a registry's token service, it is not the one that was first asked.
func HostOf(err error) string {
	if host := StatusOf(err).Host; host != "" {
		return host
	}
	if e, ok := errors.AsType[requestError](err); ok {
		return e.host
	}
	e, ok := errors.AsType[*url.Error](err)
	if !ok {
		return ""
	}
	if inner := HostOf(e.Err); inner != "" {
		return inner
	}
	return hostIn(e.URL)
}

func hostIn(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}
