package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// NewTransport returns a transport that honours the proxy variables and trusts
// the system's authorities and those in the PEM files.
func NewTransport(caFiles ...string) (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, name := range caFiles {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", name)
		}
	}
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.TLSClientConfig = &tls.Config{RootCAs: roots}
	t.ResponseHeaderTimeout = 2 * time.Minute // a caching mirror may fetch the file first
	// Servers label .tar.gz as gzip-encoded, and unpacking it would change the hash.
	t.DisableCompression = true
	// net/http's own error is only the status text, such as "Forbidden".
	t.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, connect *http.Request, answer *http.Response) error {
		if answer.StatusCode != http.StatusOK {
			return &ProxyError{Target: connect.Host, Code: answer.StatusCode}
		}
		return nil
	}
	return t, nil
}

var errStalled = errors.New("the server stopped sending")

// transfer is one file on its way, over as many requests as it takes.
type transfer struct {
	Request
	file *os.File
	bar  Bar
	// have is the file's length, and most the longest that it has been.
	have, most int64
	// validator keeps a file of unknown hash from being joined from two versions.
	validator string
	silence   time.Duration
}

func (c *Cache) transfer(ctx context.Context, r Request, path string, bar Bar) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	have, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, f.Close())
	}
	r.Client = cmp.Or(r.Client, c.Client)
	t := &transfer{Request: r, file: f, bar: bar, have: have, most: have, silence: cmp.Or(c.Retry.Silence, time.Minute)}
	err = c.Retry.Do(ctx, func() error {
		err := t.attempt(ctx)
		if err != nil && t.have > t.most {
			t.most, err = t.have, advancedError{err}
		}
		return err
	})
	return errors.Join(err, f.Close())
}

func (t *transfer) attempt(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	response, err := t.request(ctx)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	switch code := response.StatusCode; {
	case code == http.StatusOK:
		if err := t.restart(); err != nil {
			return err
		}
		t.validator = validator(response.Header)
	case code == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.have)):
	case code == http.StatusPartialContent, code == http.StatusRequestedRangeNotSatisfiable:
		return cmp.Or(t.restart(), errors.New("the server did not send the range that was asked for"))
	default:
		return NewStatusError(response)
	}

	total := int64(0)
	if response.ContentLength > 0 {
		total = t.have + response.ContentLength
	}
	watchdog := time.AfterFunc(t.silence, func() { cancel(errStalled) })
	defer watchdog.Stop()
	for buf := make([]byte, 128<<10); ; {
		n, readErr := response.Body.Read(buf)
		if _, err := t.file.Write(buf[:n]); err != nil {
			return err
		}
		t.have += int64(n)
		t.bar.Set(t.have, total)
		watchdog.Reset(t.silence)
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return fmt.Errorf("cut off after %d bytes: %w", t.have, cmp.Or(context.Cause(ctx), readErr))
		}
	}
}

func (t *transfer) request(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.URL, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	if t.have > 0 && (t.SHA256 != "" || t.validator != "") {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.have))
		if t.SHA256 == "" {
			request.Header.Set("If-Range", t.validator)
		}
	}
	response, err := t.Client.Do(request)
	return response, withoutURL(err)
}

func (t *transfer) restart() error {
	t.have = 0
	return t.file.Truncate(0)
}

func validator(h http.Header) string {
	if tag := h.Get("ETag"); strings.HasPrefix(tag, `"`) {
		return tag
	}
	return h.Get("Last-Modified")
}

var slot = regexp.MustCompile(`'%s'|"%s"|%s`)

// CheckCommand says whether a download command has its two slots.
func CheckCommand(command string) error {
	if command != "" && len(slot.FindAllString(command, -1)) != 2 {
		return errors.New("--download-cmd needs %s twice, for the file and then the URL, as in 'curl -fL -o %s %s'")
	}
	return nil
}

// runCommand passes the path and URL as arguments, so that the shell never parses them.
func runCommand(ctx context.Context, command, path, address string) error {
	n := 0
	script := slot.ReplaceAllStringFunc(command, func(string) string {
		n++
		return `"$` + strconv.Itoa(n) + `"`
	})
	cmd := exec.CommandContext(ctx, "sh", "-c", script, "sh", path, address)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		return fmt.Errorf("--download-cmd: %w: %s", err, lines[len(lines)-1])
	}
	return nil
}
