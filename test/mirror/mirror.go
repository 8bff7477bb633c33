// Package mirror stands in for the makers' download sites in tests: an HTTPS
// server in their layout, and a real registry, both on loopback. It needs
// Debian's docker-registry.
package mirror

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
)

// Mirror serves https://HOST/PATH at URL/HOST/PATH, and images at Registry.Host/HOST/PATH.
type Mirror struct {
	URL string
	// CAFile vouches for the mirror and for every [Registry].
	CAFile   string
	Registry *Registry

	mu       sync.Mutex
	files    map[string][]byte
	cuts     map[string]int
	requests []Request
}

// Request is one that the mirror answered.
type Request struct{ URL, Range string }

// Start starts an empty mirror, which stops when the test ends.
func Start(t testing.TB) *Mirror {
	t.Helper()
	m := &Mirror{files: map[string][]byte{}, cuts: map[string]int{}, Registry: StartRegistry(t, RegistryOptions{})}
	server := httptest.NewUnstartedServer(m)
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	m.URL, m.CAFile = server.URL, writePEM(t, "CERTIFICATE", server.Certificate().Raw)
	return m
}

func writePEM(t testing.TB, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	expect.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

// Flags point kk at the mirror alone.
func (m *Mirror) Flags() []string {
	return []string{"--mirror", m.URL, "--image-mirror", m.Registry.Host, "--ca-file", m.CAFile}
}

// Put publishes a file under its maker's URL. Nil withdraws it.
func (m *Mirror) Put(url string, content []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[url] = content
}

// Get returns what is published under a URL.
func (m *Mirror) Get(url string) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.files[url]
}

// CutOnce drops the next download of a URL after some bytes.
func (m *Mirror) CutOnce(url string, after int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cuts[url] = after
}

// Requests returns those for URLs that end in suffix, oldest first.
func (m *Mirror) Requests(suffix string) []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r Request) bool { return !strings.HasSuffix(r.URL, suffix) })
}

func (m *Mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	url := "https:/" + r.URL.Path
	m.mu.Lock()
	content, cut := m.files[url], m.cuts[url]
	delete(m.cuts, url)
	m.requests = append(m.requests, Request{url, r.Header.Get("Range")})
	m.mu.Unlock()

	switch {
	case content == nil:
		http.NotFound(w, r)
	case cut > 0:
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:cut])
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

// SHA256 returns a hash in hex.
func SHA256(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
