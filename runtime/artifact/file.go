package artifact

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
)

// File is an item that is not an image.
type File struct {
	// Size and SHA256, in hexadecimal, describe what Open yields.
	Size   int64
	SHA256 string

	item Item
	blob stored
}

// File finds an item that is not an image. It checks no digest; [Bundle.Verify] does.
func (b *Bundle) File(item Item) (File, error) {
	if item.Kind == KindImage {
		return File{}, fmt.Errorf("artifact: %s is not a file", item)
	}
	blobs, problem := b.locate(item)
	if problem != "" {
		return File{}, b.refuse(false, Problem{item, problem})
	}
	entry := b.files[item.key()]
	return File{Size: entry.Size, SHA256: entry.SHA256, item: item, blob: blobs[0]}, nil
}

// Open streams the file's content. Each call gives an independent reader.
func (f File) Open() (io.ReadCloser, error) {
	// One reader runs for each host, so each stays small and starts no goroutine.
	zr, err := zstd.NewReader(f.blob.section(),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(false))
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{&exactReader{r: zr, left: f.Size, path: f.blob.file.Name(), what: f.item.String()}, zr.IOReadCloser()}, nil
}

// stored is a blob's place in a file.
type stored struct {
	Blob
	file   *os.File
	offset int64
}

func (s stored) section() io.Reader { return io.NewSectionReader(s.file, s.offset, s.Size) }

func (s stored) exact() io.Reader {
	return &exactReader{r: s.section(), left: s.Size, path: s.file.Name(), what: "blob " + s.Digest}
}

// exactReader fails unless r has the length that the index states, so that
// neither a short nor an endless stream passes for the real thing.
type exactReader struct {
	r          io.Reader
	left       int64
	path, what string
}

func (e *exactReader) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	if int64(n) > e.left {
		n, err = 0, errors.New("it is longer than the index says")
	}
	e.left -= int64(n)
	if errors.Is(err, io.EOF) && e.left > 0 {
		err = errors.New("it is shorter than the index says")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged("cannot read "+e.what, err).in(e.path)
	}
	return n, err
}
