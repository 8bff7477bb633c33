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

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/supply/download"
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
	// Warn may hear the same text many times. Without it, the running task warns.
	Warn func(string)
}

// purpose is what a repository is opened for.
type purpose int

const (
	toDownload purpose = iota
	// toInspect is for a registry that kk fills.
	toInspect
	toPush
)

// Repository is a repository that has been logged in to. Only its Blob requests
// may run at the same time.
type Repository struct {
	name    name.Repository
	purpose purpose
	login   login
	// transport is base with the login.
	base, transport http.RoundTripper
	retry           download.Retry
	warn            func(string)
}

// Open logs in to a repository, such as quay.io/metallb/speaker, for pulling.
func (c Client) Open(ctx context.Context, repository string) (*Repository, error) {
	return c.open(ctx, repository, toDownload)
}

// Ping logs in to host[:port][/path], once.
func (c Client) Ping(ctx context.Context, registry string) error {
	c.Retry.Attempts = 1
	repo, err := c.open(ctx, registry+"/kubekeel/ping", toInspect)
	if err != nil {
		return err
	}
	if _, err := repo.Tags(ctx); err != nil && download.FaultOf(err) != download.FaultAbsent {
		return err
	}
	return nil
}

func (c Client) open(ctx context.Context, repository string, why purpose) (*Repository, error) {
	access, err := AccessTo(c.Settings, repository)
	if err != nil {
		return nil, err
	}
	var options []name.Option
	if access.AllowHTTP {
		options = append(options, name.Insecure)
	}
	r := &Repository{purpose: why, retry: c.Retry, warn: c.Warn}
	if r.warn == nil {
		r.warn = func(text string) { report.Warnf(ctx, "%s", text) }
	}
	r.retry.Warn = r.warn
	if r.name, err = name.NewRepository(repository, options...); err != nil {
		return nil, err
	}
	if r.base, err = c.transport(access, Hostname(repository)); err != nil {
		return nil, err
	}
	if r.login = findLogin(ctx, access, r.name); r.login.problem != "" {
		r.warnOfLogin()
	}
	return r, r.do(ctx, func() error { return r.logIn(ctx) })
}

func (r *Repository) logIn(ctx context.Context) error {
	scope := transport.PullScope
	if r.purpose == toPush {
		scope = transport.PushScope
	}
	t, err := transport.NewWithContext(ctx, r.name.Registry, r.login.Authenticator, r.base, []string{r.name.Scope(scope)})
	if err == nil {
		r.transport = t
	}
	return err
}

func (r *Repository) warnOfLogin() { r.warn(r.login.problem + "; going on without a login") }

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
		return rateLimits{t}, nil
	}
	return httpsOnly{rateLimits{t}}, nil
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

// rateLimits makes an error of a 429 itself, because the library's drops Retry-After.
type rateLimits struct{ http.RoundTripper }

func (t rateLimits) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	defer response.Body.Close()
	return nil, download.NewStatusError(response)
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

// do retries a request. If Docker's login is refused, it goes on without one.
func (r *Repository) do(ctx context.Context, request func() error) error {
	err := r.retry.Do(ctx, request)
	if r.login.fromDocker && r.login.isRefusedBy(err) {
		r.login = anonymous(fmt.Sprintf("%s refused the login in Docker's config", r.name.RegistryStr()))
		if err = r.retry.Do(ctx, func() error { return r.logIn(ctx) }); err == nil {
			err = r.retry.Do(ctx, request)
		}
		if err == nil {
			r.warnOfLogin()
		}
	}
	if err != nil {
		return r.Explain(err)
	}
	return nil
}

// Explain returns the [Error] for a failed request, such as a Blob's.
func (r *Repository) Explain(err error) error {
	return &Error{
		Registry: r.name.RegistryStr(), Fault: download.FaultOf(err), Err: err,
		source: r.purpose == toDownload, anonymous: !r.login.isRefusedBy(err), loginProblem: r.login.problem,
	}
}
