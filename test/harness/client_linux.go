package harness

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Gaps is what a client saw.
type Gaps struct {
	Successes, Failures int
	Longest             time.Duration
}

// Watch repeats try, ten times a second, until the returned function is called.
func Watch(t testing.TB, try func() error) (stop func() Gaps) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan Gaps, 1)
	go func() {
		var seen Gaps
		last := time.Now()
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if try() != nil {
				seen.Failures++
				continue
			}
			seen.Successes, seen.Longest, last = seen.Successes+1, max(seen.Longest, time.Since(last)), time.Now()
		}
		seen.Longest = max(seen.Longest, time.Since(last))
		done <- seen
	}()
	return func() Gaps {
		cancel()
		return <-done
	}
}

// Request makes one connection, as the workstation, and wants a 2xx answer.
func Request(settings *tls.Config, method, url, body string) error {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{DialContext: Dial, TLSClientConfig: settings, DisableKeepAlives: true}}
	answer, err := client.Do(req)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		return errors.New(answer.Status)
	}
	return nil
}

// AnyAPIServer tries the masters in turn, as a balancer would, with the kubeconfig that kk saved.
func (l *Lab) AnyAPIServer(method, path, body string, masters ...string) error {
	kubeconfig, err := os.ReadFile(filepath.Join(l.WorkDir, "config-lab"))
	if err != nil {
		return err
	}
	field := func(name string) []byte {
		_, rest, _ := strings.Cut(string(kubeconfig), name+"-data: ")
		line, _, _ := strings.Cut(rest, "\n")
		data, _ := base64.StdEncoding.DecodeString(line)
		return data
	}
	pair, err := tls.X509KeyPair(field("client-certificate"), field("client-key"))
	if err != nil {
		return err
	}
	settings := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	settings.RootCAs.AppendCertsFromPEM(field("certificate-authority"))
	for _, master := range masters {
		if err = Request(settings, method, "https://"+Address(master)+":6443"+path, body); err == nil {
			break
		}
	}
	return err
}

func (g Gaps) String() string {
	return fmt.Sprintf("%d succeeded, %d failed, longest gap %.1f s", g.Successes, g.Failures, g.Longest.Seconds())
}
