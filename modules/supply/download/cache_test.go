package download

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubekeel/kubekeel/test/expect"
)

var (
	content = bytes.Repeat([]byte("0123456789"), 100)
	sum     = fmt.Sprintf("%x", sha256.Sum256(content))
)

// site answers its nth request, counting from 0, with answer, and notes each Range.
type site struct {
	*Cache
	url    string
	mu     sync.Mutex
	ranges []string
}

func newSite(t *testing.T, answer func(n int, w http.ResponseWriter, r *http.Request)) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		n := len(s.ranges)
		s.ranges = append(s.ranges, r.Header.Get("Range"))
		s.mu.Unlock()
		answer(n, w, r)
	}))
	t.Cleanup(server.Close)
	s.url, s.Cache = server.URL+"/file", &Cache{Dir: t.TempDir(), Client: server.Client(), Retry: Retry{Pause: time.Microsecond}}
	return s
}

func (s *site) gets(t *testing.T, sha string, want []byte, ranges string) File {
	t.Helper()
	file, err := s.Get(t.Context(), Request{URL: s.url, SHA256: sha})
	expect.NoError(t, err)
	got, err := os.ReadFile(file.Path)
	expect.NoError(t, err)
	expect.Equal(t, string(got), string(want))
	s.saw(t, ranges)
	return file
}

func (s *site) saw(t *testing.T, ranges string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	expect.Equal(t, strings.ReplaceAll(strings.Join(s.ranges, ","), "bytes=", ""), ranges)
}

func whole(_ int, w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// cutWriter drops the connection after 100 bytes.
type cutWriter struct{ http.ResponseWriter }

func (w cutWriter) Write(p []byte) (int, error) { return w.ResponseWriter.Write(p[:min(len(p), 100)]) }

func TestResumesForAsLongAsItGetsFurther(t *testing.T) {
	s := newSite(t, func(n int, w http.ResponseWriter, r *http.Request) { whole(n, cutWriter{w}, r) })
	s.gets(t, sum, content, ",100-,200-,300-,400-,500-,600-,700-,800-,900-")
}

func TestResumesInALaterRun(t *testing.T) {
	s := newSite(t, func(n int, w http.ResponseWriter, r *http.Request) {
		switch n {
		case 0:
			whole(n, cutWriter{w}, r)
		case 1:
			http.NotFound(w, r)
		default:
			whole(n, w, r)
		}
	})
	_, err := s.Get(t.Context(), Request{URL: s.url, SHA256: sum})
	expect.Error(t, err, "404")
	s.gets(t, sum, content, ",100-,100-")
}

func TestStartsOver(t *testing.T) {
	for name, c := range map[string]struct {
		part, ranges string
		answer       func(int, http.ResponseWriter, *http.Request)
	}{
		"after a wrong part":   {"wrong", "5-,", whole},
		"after a part too big": {strings.Repeat("x", 2000), "2000-,", whole},
		"without ranges":       {"01234", "5-", func(_ int, w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.answer)
			expect.NoError(t, os.Mkdir(filepath.Join(s.Dir, "partial"), 0o700))
			expect.NoError(t, os.WriteFile(filepath.Join(s.Dir, "partial", sum), []byte(c.part), 0o600))
			s.gets(t, sum, content, c.ranges)
		})
	}
}

func TestNeverJoinsTwoVersionsOfAnUncheckedFile(t *testing.T) {
	newer := bytes.Repeat([]byte("x"), 500)
	s := newSite(t, func(n int, w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, n))
		if n == 0 {
			whole(n, cutWriter{w}, r)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(newer))
	})
	s.gets(t, "", newer, ",100-")
}

func TestGivesUpOnASilentServer(t *testing.T) {
	s := newSite(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	s.Retry.Silence = time.Millisecond
	_, err := s.Get(t.Context(), Request{URL: s.url, SHA256: sum})
	expect.Error(t, err, "stopped sending")
	s.saw(t, ",,,,")
}

func TestRetriesOnlyWhatCanPass(t *testing.T) {
	for code, ranges := range map[int]string{503: ",,,,", 429: ",,,,", 404: "", 403: ""} {
		s := newSite(t, func(_ int, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
		_, err := s.Get(t.Context(), Request{URL: strings.Replace(s.url, "//", "//me:hunter2@", 1) + "?token=hunter2"})
		expect.Error(t, err, fmt.Sprint(code), s.url)
		expect.Lacks(t, err.Error(), "hunter2")
		s.saw(t, ranges)
	}
}

func TestCacheIsSharedAndChecked(t *testing.T) {
	s := newSite(t, whole)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			other := &Cache{Dir: s.Dir, Client: s.Client}
			if _, err := other.Get(t.Context(), Request{URL: s.url, SHA256: sum}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	file := s.gets(t, sum, content, "")
	expect.NoError(t, os.WriteFile(file.Path, []byte("spoilt"), 0o600))
	s.gets(t, sum, content, ",")

	_, err := s.Get(t.Context(), Request{URL: s.url, SHA256: strings.Repeat("0", 64)})
	expect.Error(t, err, "its SHA-256 is "+sum)
}

func TestCommandGetsTheURLAsText(t *testing.T) {
	const address = "https://example.test/a b;$(id)'"
	for _, command := range []string{`echo >%s %s`, `echo >'%s' "%s"`} {
		expect.NoError(t, CheckCommand(command))
		got, err := (&Cache{Dir: t.TempDir(), Command: command}).Read(t.Context(), address)
		expect.NoError(t, err)
		expect.Equal(t, string(got), address+"\n")
	}
	expect.Error(t, CheckCommand("curl %s"), "twice")
}

func TestBarsEndAfterAFailure(t *testing.T) {
	s := newSite(t, whole)
	var screen bytes.Buffer
	s.Progress = Bars(&screen)
	_, err := s.Get(t.Context(), Request{URL: s.url, SHA256: strings.Repeat("0", 64), Name: "bad"})
	expect.Error(t, err)
	_, err = s.Get(t.Context(), Request{URL: s.url, SHA256: sum, Name: "good"})
	expect.NoError(t, err)
	s.Progress.Close()
	expect.Contains(t, screen.String(), "downloaded good (1000 B)")
	expect.Lacks(t, screen.String(), "downloaded bad")
}
