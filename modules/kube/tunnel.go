package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/runtime"
)

// tunnel is the [Carrier] that speaks HTTPS through a host's SSH connection.
type tunnel struct {
	server                          string
	verified, unverified, anonymous *http.Transport
	dial                            func(ctx context.Context, network, address string) (net.Conn, error)
}

// dialError says that nothing was sent.
type dialError struct {
	address string
	cause   error
}

func (e *dialError) Error() string { return "cannot connect to " + e.address + ": " + e.cause.Error() }
func (e *dialError) Unwrap() error { return e.cause }

func newTunnel(ctx context.Context, h *runtime.Host, l login) *tunnel {
	t := &tunnel{server: l.server, dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := h.Conn().DialContext(ctx, network, address)
		if err != nil {
			return nil, &dialError{address, err}
		}
		return conn, nil
	}}
	t.verified = &http.Transport{DialContext: t.dial, TLSClientConfig: l.tls, ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: deadline.Of(ctx, answerTime), PingTimeout: deadline.Of(ctx, answerTime)}}
	t.unverified = &http.Transport{DialContext: t.dial, TLSClientConfig: &tls.Config{Certificates: l.tls.Certificates, InsecureSkipVerify: true}}
	t.anonymous = &http.Transport{DialContext: t.dial, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	return t
}

var methods = map[Verb]struct{ name, contentType string }{
	VerbGet:     {http.MethodGet, ""},
	VerbWatch:   {http.MethodGet, ""},
	VerbDelete:  {http.MethodDelete, ""},
	VerbCreate:  {http.MethodPost, "application/json"},
	VerbPatch:   {http.MethodPatch, "application/merge-patch+json"},
	VerbPreview: {http.MethodPatch, "application/apply-patch+yaml"},
}

func (t *tunnel) Carry(ctx context.Context, r Request) (io.ReadCloser, error) {
	server, transport, method := t.server, t.verified, methods[r.Verb]
	if r.Server.IsValid() {
		server = "https://" + r.Server.String()
	}
	if r.Unverified {
		transport = t.unverified
	}
	if r.Anonymous {
		transport = t.anonymous
	}
	request, err := http.NewRequestWithContext(ctx, method.name, server+r.URL(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "kubekeel")
	if method.contentType != "" {
		request.Header.Set("Content-Type", method.contentType)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		// A balancer may by now lead to a server that answers.
		transport.CloseIdleConnections()
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, refusalIn(response)
}

// longestRefusal is ample for a Status, and for the list of checks in /readyz.
const longestRefusal = 64 << 10

func refusalIn(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, longestRefusal)) // the code says the most
	var status struct{ Message string }
	if json.Unmarshal(text, &status) != nil || status.Message == "" {
		status.Message = "the server answered " + response.Status
		for line := range strings.Lines(string(text)) {
			if failed, ok := strings.CutPrefix(line, "[-]"); ok {
				status.Message += "; " + strings.TrimSpace(failed)
			}
		}
	}
	return &StatusError{Code: response.StatusCode, Message: status.Message}
}

// opens reports whether sshd forwards a connection to the server.
func (t *tunnel) opens(ctx context.Context, address string) bool {
	conn, err := t.dial(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
