package export

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/test/expect"
)

// journal notes warnings and requests in their order, and answers each request with 404.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) note(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, text)
}

func (j *journal) RoundTrip(r *http.Request) (*http.Response, error) {
	j.note("GET " + r.URL.Host)
	return &http.Response{StatusCode: http.StatusNotFound, Request: r, Body: http.NoBody}, nil
}

func TestChinaZoneNamesUnmirroredHostsFirst(t *testing.T) {
	plan := Plan{Items: []artifact.Item{
		{Kind: artifact.KindProgram, Name: "runc", Version: "v1.4.3", Arch: "amd64"},
		{Kind: artifact.KindChart, Name: "metallb", Version: "0.16.1"},
		{Kind: artifact.KindChart, Name: "cilium", Version: "1.20.0"},
	}}
	for _, c := range []struct{ zone, mirror, first string }{
		{"cn", "", "KKZONE=cn has no mirror for helm.cilium.io, metallb.github.io, so"},
		{"cn", "helm.cilium.io=https://m.test", "KKZONE=cn has no mirror for metallb.github.io, so"},
		{"cn", "https://m.test", "GET m.test"},
		{"", "", "GET "},
	} {
		var j journal
		mirrors, err := ParseMirrors(strings.Fields(c.mirror), nil, c.zone)
		expect.NoError(t, err)
		e := Exporter{Cache: &download.Cache{Dir: t.TempDir(), Client: &http.Client{Transport: &j}}, Mirrors: mirrors, Warn: j.note}
		expect.Error(t, e.Export(t.Context(), plan, Output{Path: filepath.Join(t.TempDir(), "a.tar")}), "404")
		expect.Contains(t, j.lines[0], c.first)
	}
}
