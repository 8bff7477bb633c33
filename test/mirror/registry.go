package mirror

import (
	"bufio"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/crypto/bcrypt"

	"github.com/kubekeel/kubekeel/test/expect"
)

// RegistryProgram is Debian's build of the CNCF registry.
const RegistryProgram = "/usr/bin/docker-registry"

var quiet = log.New(io.Discard, "", 0)

// RegistryOptions describe a registry. The zero value is TLS without a login.
type RegistryOptions struct {
	// Password, if set, is demanded of the user "ops".
	Password  string
	PlainHTTP bool
}

// Registry is a running registry.
type Registry struct {
	// Host is 127.0.0.1:PORT.
	Host   string
	CAFile string

	options []remote.Option
}

// StartRegistry starts an empty registry, which stops when the test ends.
func StartRegistry(t testing.TB, o RegistryOptions) *Registry {
	t.Helper()
	// httptest's certificate is valid for 127.0.0.1, and is the same for all its servers.
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	expect.NoError(t, err)
	r := &Registry{CAFile: writePEM(t, "CERTIFICATE", lender.Certificate().Raw)}
	r.options = []remote.Option{remote.WithTransport(lender.Client().Transport), remote.WithAuth(&authn.Basic{Username: "ops", Password: o.Password})}

	dir := t.TempDir()
	config := fmt.Sprintf("version: 0.1\nlog: {accesslog: {disabled: true}}\nstorage: {filesystem: {rootdirectory: %q}}\n", dir)
	if o.Password != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(o.Password), bcrypt.MinCost)
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "htpasswd"), append([]byte("ops:"), hash...), 0o600))
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", filepath.Join(dir, "htpasswd"))
	}
	config += "http:\n  addr: 127.0.0.1:0\n"
	if !o.PlainHTTP {
		config += fmt.Sprintf("  tls: {certificate: %q, key: %q}\n", r.CAFile, writePEM(t, "PRIVATE KEY", key))
	}
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	r.Host = serve(t, filepath.Join(dir, "config.yaml"))
	return r
}

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)

func serve(t testing.TB, config string) (host string) {
	cmd := exec.Command(RegistryProgram, "serve", config)
	stderr, err := cmd.StderrPipe()
	expect.NoError(t, err)
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; install Debian's docker-registry", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() + "\n" {
		if m := listening.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return m[1]
		}
	}
	t.Fatal("the registry did not start:\n" + said)
	return ""
}

func (r *Registry) reference(t testing.TB, image string) name.Reference {
	ref, err := name.ParseReference(r.Host + "/" + image)
	expect.NoError(t, err)
	return ref
}

// Push stores an image or index under a name without the registry's host.
func (r *Registry) Push(t testing.TB, image string, content remote.Taggable) {
	t.Helper()
	expect.NoError(t, remote.Push(r.reference(t, image), content, r.options...))
}

// Get returns what a name points at.
func (r *Registry) Get(t testing.TB, image string) *remote.Descriptor {
	t.Helper()
	found, err := remote.Get(r.reference(t, image), r.options...)
	expect.NoError(t, err)
	return found
}
