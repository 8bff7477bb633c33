package remote

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/kubekeel/kubekeel/internal/zip"
)

const (
	// Below slowRate, in bytes a second, gzip at both ends is faster than the wire.
	slowRate = 18e6
	// paceWindow is long enough for the buffers on the way not to count.
	paceWindow = time.Second
	// maxCompressors bounds their memory. Further uploads go as they are.
	maxCompressors = 16
)

// pace watches all that a Dialer sends, since its hosts share the workstation's link.
type pace struct {
	sent        atomic.Int64
	slow        atomic.Bool
	compressors atomic.Int32
}

// A pacedReader ends early once the link has proved slow and a compressor is free.
type pacedReader struct {
	io.Reader
	pace  *pace
	since time.Time
	sent  int64
	// cut says that it has ended early, and holds a compressor.
	cut atomic.Bool
}

func (p *pace) watch(r io.Reader) *pacedReader {
	return &pacedReader{Reader: r, pace: p, since: time.Now(), sent: p.sent.Load()}
}

func (r *pacedReader) Read(b []byte) (int, error) {
	p := r.pace
	if took := time.Since(r.since); took >= paceWindow {
		sent := p.sent.Load()
		// Nothing at all is counted for a local host.
		if rate := float64(sent-r.sent) / took.Seconds(); rate > 0 && rate < slowRate {
			p.slow.Store(true)
		}
		r.since, r.sent = time.Now(), sent
	}
	if !r.cut.Load() && p.slow.Load() {
		if p.compressors.Add(1) <= maxCompressors {
			r.cut.Store(true)
		} else {
			p.compressors.Add(-1)
		}
	}
	if r.cut.Load() {
		return 0, io.EOF
	}
	return r.Reader.Read(b)
}

func (r *pacedReader) release() {
	if r.cut.Load() {
		r.pace.compressors.Add(-1)
	}
}

// finish appends the rest of r to the staged file, compressed if the host has gzip.
func (u *upload) finish(ctx context.Context, staged string, r io.Reader) error {
	found, err := u.link.run(ctx, Command{Script: "command -v gzip"})
	if err != nil {
		return err
	}
	if found.ExitCode != 0 {
		return u.pipe(ctx, `cat >>"$1"`, staged, r)
	}
	zipped := zip.Reader(r)
	defer zipped.Close()
	return u.pipe(ctx, `gzip -dc >>"$1"`, staged, zipped)
}
