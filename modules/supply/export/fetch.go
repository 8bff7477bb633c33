package export

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// source is a file to download. Its checksum, if the publisher has one, is
// sha256 or is in the file at checksums.
type source struct {
	url, checksums, sha256 string
	// pinned says that sha256 is the user's.
	pinned bool
}

// fetched is a checked download.
type fetched struct {
	download.File
	origin artifact.Origin
}

func (x *export) fetch(ctx context.Context, s source) (fetched, error) {
	want, check, err := x.checksum(ctx, s)
	if err != nil {
		return fetched{}, err
	}
	file, err := x.Cache.Get(ctx, download.Request{URL: x.Mirrors.file(s.url), SHA256: want, Name: fileName(s.url)})
	if err != nil {
		return fetched{}, withRemedy(err)
	}
	public := download.Public(s.url)
	if check == artifact.CheckNone {
		x.Warn(fmt.Sprintf("%s has no published checksum; its SHA-256 is %s, which you can pin under checksums in a Manifest", public, file.SHA256))
	}
	return fetched{file, artifact.Origin{URL: public, SHA256: file.SHA256, Check: check}}, nil
}

func (x *export) checksum(ctx context.Context, s source) (string, artifact.Check, error) {
	switch pin := x.pin(s.url); {
	case pin != "":
		return pin, artifact.CheckPinned, nil
	case s.pinned:
		return s.sha256, artifact.CheckPinned, nil
	case s.sha256 != "":
		return s.sha256, artifact.CheckPublisher, nil
	case s.checksums == "":
		return "", artifact.CheckNone, nil
	}
	address := x.Mirrors.file(s.checksums)
	text, err := x.Cache.Read(ctx, address)
	if err != nil {
		return "", "", withRemedy(err)
	}
	sum, found := findChecksum(string(text), fileName(s.url))
	if !found {
		return "", "", fmt.Errorf("%s holds no SHA-256 for %s\n  Check the version and any mirror or proxy, or pin the file under checksums in a Manifest.",
			download.Public(address), fileName(s.url))
	}
	return sum, artifact.CheckPublisher, nil
}

func (x *export) pin(address string) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, key := range []string{address, download.Public(address), fileName(address)} {
		if sum := x.Pins[key]; sum != "" {
			x.usedPins[key] = true
			return sum
		}
	}
	return ""
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

// findChecksum reads a bare hash, or lines as sha256sum prints them. Other
// lines, such as those of a PGP wrapper, are passed over.
func findChecksum(text, name string) (sum string, found bool) {
	if bare := strings.TrimSpace(text); sha256Pattern.MatchString(bare) {
		return strings.ToLower(bare), true
	}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 2 && sha256Pattern.MatchString(words[0]) && path.Base(strings.TrimPrefix(words[1], "*")) == name {
			return strings.ToLower(words[0]), true
		}
	}
	return "", false
}

func fileName(address string) string {
	if u, err := url.Parse(address); err == nil {
		return path.Base(u.Path)
	}
	return path.Base(address)
}

// fetchBlob words a failure on the network as a registry's, whose remedies are not a file's.
func (x *export) fetchBlob(ctx context.Context, repo *client.Repository, blob download.Request) (download.File, error) {
	file, err := x.Cache.Get(ctx, blob)
	switch {
	case err == nil:
		return file, nil
	case download.FaultOf(err) == download.FaultOther:
		return file, withRemedy(err)
	}
	return file, repo.Explain(err)
}

func withRemedy(err error) error {
	remedy := "Run the same command again; what has arrived is kept."
	switch download.FaultOf(err) {
	case download.FaultDNS, download.FaultConnection:
		remedy = "Check the network, or set HTTPS_PROXY or --mirror. An offline site needs an artifact that was exported elsewhere."
	case download.FaultTLS:
		remedy = "If a proxy or mirror has its own certificate authority, give it with --ca-file."
	case download.FaultLogin:
		remedy = "Put the login in the URL, as https://USER:PASSWORD@HOST/, or use --download-cmd."
		if status := download.StatusOf(err); status.Code == http.StatusForbidden && !status.LoginSent {
			remedy = status.Host + ", or a proxy, may block this network or country: use --mirror. If the file is private, put a login in its URL."
		}
	case download.FaultRateLimit:
		remedy = "This is the rate limit of " + download.HostOf(err) + ". Run the same command again later, or use --mirror; what has arrived is kept."
	case download.FaultAbsent:
		remedy = "Check that this version is published for this architecture, and that any mirror has it."
	}
	if proxy, refused := errors.AsType[*download.ProxyError](err); refused {
		remedy = proxy.Remedy("--mirror")
	}
	if _, wrong := errors.AsType[*download.MismatchError](err); wrong {
		remedy = "The file was discarded. Check the mirror or proxy, and any checksum pinned in the Manifest."
	}
	return fmt.Errorf("%w\n  %s", err, remedy)
}
