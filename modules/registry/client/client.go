// Package client talks to image registries from the workstation, with the
// logins and TLS settings of a Cluster or Manifest file.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/kubekeel/kubekeel/modules/download"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Client reaches registries.
type Client struct {
	// Settings hold the logins. Where they have none, docker's config.json is asked.
	Settings config.Registry
	// CAFiles are trusted for every registry.
	CAFiles []string
	// Certificate, in PEM, is trusted too.
	Certificate []byte
	// Dial, if set, reaches the registry's port in place of DNS and any proxy.
	Dial  func(ctx context.Context, port string) (net.Conn, error)
	Retry download.Retry
}

// Repository is a repository that has been logged in to.
type Repository struct {
	name      name.Repository
	transport http.RoundTripper
	retry     download.Retry
}

// Open logs in to a repository, such as quay.io/metallb/speaker, for pulling.
func (c Client) Open(ctx context.Context, repository string) (*Repository, error) {
	return c.open(ctx, repository, transport.PullScope)
}

// Ping logs in to host[:port][/path], once.
func (c Client) Ping(ctx context.Context, registry string) error {
	c.Retry.Attempts = 1
	repo, err := c.Open(ctx, registry+"/kubekeel/ping")
	if err != nil {
		return err
	}
	if _, err := repo.Tags(ctx); err != nil && download.FaultOf(err) != download.FaultAbsent {
		return err
	}
	return nil
}

func (c Client) open(ctx context.Context, repository, scope string) (*Repository, error) {
	access, err := AccessTo(c.Settings, repository)
	if err != nil {
		return nil, err
	}
	var options []name.Option
	if access.AllowHTTP {
		options = append(options, name.Insecure)
	}
	r := &Repository{retry: c.Retry}
	if r.name, err = name.NewRepository(repository, options...); err != nil {
		return nil, err
	}
	base, err := c.transport(access, Hostname(repository))
	if err != nil {
		return nil, err
	}
	var login authn.Authenticator = &authn.Basic{Username: access.Username, Password: access.Password.Reveal()}
	if access.Username == "" {
		if login, err = authn.Resolve(ctx, authn.DefaultKeychain, r.name); err != nil {
			return nil, fmt.Errorf("reading docker's config.json: %w", err)
		}
	}
	return r, r.do(ctx, func() (err error) {
		r.transport, err = transport.NewWithContext(ctx, r.name.Registry, login, base, []string{r.name.Scope(scope)})
		return err
	})
}

func (c Client) transport(a Access, hostname string) (http.RoundTripper, error) {
	t, err := download.NewTransport(append(a.CAFiles, c.CAFiles...)...)
	if err != nil {
		return nil, err
	}
	t.TLSClientConfig.InsecureSkipVerify = a.SkipTLSVerify
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the client certificate %s: %w", a.CertFile, err)
		}
		t.TLSClientConfig.Certificates = []tls.Certificate{pair}
	}
	t.TLSClientConfig.RootCAs.AppendCertsFromPEM(c.Certificate)
	if c.Dial != nil {
		c.dialOwn(t, hostname)
	}
	if a.AllowHTTP {
		return t, nil
	}
	return httpsOnly{t}, nil
}

// dialOwn leaves other hosts alone, since a registry may redirect to its storage.
func (c Client) dialOwn(t *http.Transport, registry string) {
	dial, proxy := t.DialContext, t.Proxy
	t.Proxy = func(r *http.Request) (*url.URL, error) {
		if r.URL.Hostname() == registry {
			return nil, nil
		}
		return proxy(r)
	}
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, port, _ := net.SplitHostPort(address); host == registry {
			return c.Dial(ctx, port)
		}
		return dial(ctx, network, address)
	}
}

// httpsOnly stops the library from falling back to HTTP on private addresses,
// which would send the password in the clear.
type httpsOnly struct{ http.RoundTripper }

func (t httpsOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" {
		return nil, errors.New("plainHTTP is not set")
	}
	return t.RoundTripper.RoundTrip(r)
}

// Manifest returns the manifest or index under a tag or digest.
func (r *Repository) Manifest(ctx context.Context, reference string) (found *remote.Descriptor, err error) {
	err = r.do(ctx, func() (err error) {
		found, err = remote.Get(r.reference(reference), r.options(ctx)...)
		return err
	})
	return found, err
}

// Tags lists the repository's tags.
func (r *Repository) Tags(ctx context.Context) (tags []string, err error) {
	err = r.do(ctx, func() (err error) {
		tags, err = remote.List(r.name, r.options(ctx)...)
		return err
	})
	return tags, err
}

// Blob returns the request that downloads a layer or config.
func (r *Repository) Blob(sha256 string) download.Request {
	return download.Request{
		// The transport turns to HTTP where the registry speaks only that.
		URL:    fmt.Sprintf("https://%s/v2/%s/blobs/sha256:%s", r.name.RegistryStr(), r.name.RepositoryStr(), sha256),
		SHA256: sha256,
		Client: &http.Client{Transport: r.transport},
	}
}

func (r *Repository) reference(tagOrDigest string) name.Reference {
	if strings.Contains(tagOrDigest, ":") {
		return r.name.Digest(tagOrDigest)
	}
	return r.name.Tag(tagOrDigest)
}

func (r *Repository) options(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithTransport(r.transport)}
}

func (r *Repository) do(ctx context.Context, f func() error) error {
	if err := r.retry.Do(ctx, f); err != nil {
		return &Error{Registry: r.name.RegistryStr(), Fault: download.FaultOf(err), Err: err}
	}
	return nil
}
