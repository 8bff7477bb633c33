package mirror

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// StartProxy starts a proxy with an allow list, and returns its URL. It leads
// every allowed host to site, on loopback, and refuses the others with 403. A
// [Mirror]'s CAFile vouches for any name under example.com.
func StartProxy(t testing.TB, site http.Handler, allowed ...string) string {
	server := httptest.NewUnstartedServer(site)
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || !slices.Contains(allowed, strings.TrimSuffix(r.Host, ":443")) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if err := tunnel(w, server.Listener.Addr().String()); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func tunnel(w http.ResponseWriter, address string) error {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	// Either side ends the tunnel by hanging up.
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	_, _ = io.Copy(server, client)
	return nil
}
