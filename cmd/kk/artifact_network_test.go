package main

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/mirror"
)

// These are reached only through the test's proxy, which leads them to loopback.
const (
	registryHost = "registry.example.com"
	tokenHost    = "auth.example.com"
	storageHost  = "storage.example.com"
	filesHost    = "files.example.com"
	blockedHost  = "blocked.example.com"

	// staleLogin is me:hunter2.
	staleLogin = `{"auths": {"` + registryHost + `": {"auth": "bWU6aHVudGVyMg=="}}}`
	lostHelper = `{"credsStore": "desktop"}`
)

// gate stands before the real registry, and reports whether it has answered a request itself.
type gate func(w http.ResponseWriter, r *http.Request) bool

// exportThrough runs the built kk behind a proxy, since a process reads
// HTTPS_PROXY only once. It takes two images of registryHost and the kubelet
// through the gate.
func exportThrough(t *testing.T, g gate, dockerConfig string, exit int) string {
	s := newExportSite(t)
	args := s.exportArgs("a.tar", "--image-mirror", registryHost+"="+registryHost, "--mirror", "dl.k8s.io=https://"+filesHost+"/dl.k8s.io")
	for _, image := range []string{"team/one:1", "team/two:1"} {
		s.Registry.Push(t, image, mirror.Image(t, image, "amd64"))
		args = append(args, "--image", registryHost+"/"+image)
	}
	registry := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.Registry.Host})
	var err error
	registry.Transport, err = download.NewTransport(s.CAFile)
	expect.NoError(t, err)
	proxy := mirror.StartProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g(w, r):
		case r.Host == filesHost:
			s.ServeHTTP(w, r)
		default:
			registry.ServeHTTP(w, r)
		}
	}), registryHost, tokenHost, storageHost, filesHost)

	s.file(".docker/config.json", dockerConfig)
	w := &workstation{t: t, dir: s.dir, env: []string{"HOME=" + s.dir, "HTTPS_PROXY=" + proxy}}
	p := w.command(args...)
	expect.NoError(t, p.Start())
	said := p.exits(exit)
	expect.Lacks(t, said, "hunter2")
	if exit == 0 {
		expect.Contains(t, s.read(s.path("a.tar")), "layer of team/one:1", "layer of team/two:1")
	}
	return said
}

func on(pathPart string, answer http.HandlerFunc) gate {
	return func(w http.ResponseWriter, r *http.Request) bool {
		matches := r.Host != storageHost && strings.Contains(r.URL.Path, pathPart)
		if matches {
			answer(w, r)
		}
		return matches
	}
}

func answerWith(code int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(code)
	}
}

func redirectTo(host string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://"+host+r.URL.Path, http.StatusTemporaryRedirect)
	}
}

// tokensFrom is a registry like Docker Hub: anyone gets a token, but no wrong login does.
func tokensFrom(host string, public bool) gate {
	return func(w http.ResponseWriter, r *http.Request) bool {
		_, _, hasLogin := r.BasicAuth()
		switch {
		case r.Host == tokenHost && hasLogin:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Host == tokenHost:
			fmt.Fprint(w, `{"token": "anyone"}`)
		case r.Host == registryHost && (!public || r.Header.Get("Authorization") != "Bearer anyone"):
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return false
		}
		return true
	}
}

func refusesLogins(w http.ResponseWriter, r *http.Request) bool {
	_, _, hasLogin := r.BasicAuth()
	if hasLogin {
		w.WriteHeader(http.StatusUnauthorized)
	}
	return hasLogin
}

func storageForbids(w http.ResponseWriter, r *http.Request) bool {
	if r.Host == storageHost {
		w.WriteHeader(http.StatusForbidden)
		return true
	}
	return on("/blobs/", redirectTo(storageHost))(w, r)
}

func limitsOnce(pathPart string) gate {
	var done atomic.Bool
	return func(w http.ResponseWriter, r *http.Request) bool {
		first := strings.Contains(r.URL.Path, pathPart) && !done.Swap(true)
		if first {
			answerWith(http.StatusTooManyRequests, "1")(w, r)
		}
		return first
	}
}

func TestExportGoesOnWithOneWarning(t *testing.T) {
	const refused = registryHost + " refused the login in Docker's config; going on without a login"
	for name, c := range map[string]struct {
		gate            gate
		docker, warning string
	}{
		"no helper":             {tokensFrom(tokenHost, true), lostHelper, "docker-credential-desktop"},
		"broken config":         {tokensFrom(tokenHost, true), "{", "Docker's logins cannot be read"},
		"stale login for token": {tokensFrom(tokenHost, true), staleLogin, refused},
		"stale basic login":     {refusesLogins, staleLogin, refused},
		"limited manifest":      {limitsOnce("/manifests/"), "{}", registryHost + " has a rate limit"},
		"limited layer":         {limitsOnce("/blobs/"), "{}", registryHost + " has a rate limit"},
		"limited file":          {limitsOnce("/kubelet"), "{}", filesHost + " has a rate limit"},
	} {
		t.Run(name, func(t *testing.T) {
			said := exportThrough(t, c.gate, c.docker, 0)
			expect.Contains(t, said, c.warning)
			expect.Equal(t, strings.Count(said, c.warning), 1)
		})
	}
}

func TestExportNamesWhatStoppedIt(t *testing.T) {
	const allow = "Allow " + blockedHost + " in the proxy"
	forbid, limit := answerWith(http.StatusForbidden, ""), answerWith(http.StatusTooManyRequests, "21600")
	for name, c := range map[string]struct {
		gate        gate
		docker      string
		says, lacks []string
	}{
		"private image, no helper": {tokensFrom(tokenHost, false), lostHelper,
			[]string{"wants a login", "kk sent no login, because Docker's logins cannot be read", "mend Docker's login"}, nil},
		"private image, stale login": {tokensFrom(tokenHost, false), staleLogin,
			[]string{"kk sent no login, because " + registryHost + " refused the login in Docker's config"}, nil},
		"blocked manifest": {on("/manifests/", redirectTo(blockedHost)), "{}", []string{"does not connect to " + blockedHost, allow, "--image-mirror"}, nil},
		"blocked layer":    {on("/blobs/", redirectTo(blockedHost)), "{}", []string{"does not connect to " + blockedHost, allow, "--image-mirror"}, nil},
		"blocked tokens":   {tokensFrom(blockedHost, true), "{}", []string{"does not connect to " + blockedHost, allow}, nil},
		"blocked file":     {on("/kubelet", redirectTo(blockedHost)), "{}", []string{"leads to " + blockedHost, allow, "--mirror"}, nil},
		"forbidden image":  {on("/v2/", forbid), "{}", []string{"use --image-mirror"}, []string{"password", "refused the login"}},
		"forbidden file":   {on("/kubelet", forbid), "{}", []string{filesHost + ", or a proxy, may block", "use --mirror"}, []string{"PASSWORD"}},
		"forbidden storage": {storageForbids, staleLogin,
			[]string{storageHost + " (where " + registryHost + " sent kk) refused the request", "use --image-mirror"}, []string{"password", "Docker"}},
		"limited image": {on("/manifests/", limit), "{}", []string{"the rate limit of " + registryHost, "6h0m0s"}, []string{"kk waits"}},
		"limited file":  {on("/kubelet", limit), "{}", []string{"the rate limit of " + filesHost, "6h0m0s"}, []string{"kk waits"}},
	} {
		t.Run(name, func(t *testing.T) {
			said := exportThrough(t, c.gate, c.docker, exitFailed)
			expect.Contains(t, said, c.says...)
			expect.Lacks(t, said, c.lacks...)
		})
	}
}
