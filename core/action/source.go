package action

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/kubekeel/kubekeel/runtime"
)

// Content is the bytes of a file, with a digest that is known in advance.
type Content struct {
	Size int64
	// SHA256 is in hex.
	SHA256 string
	Open   func() (io.ReadCloser, error)
	// Fetch, if set, has a host get the bytes by itself, check them, and write them
	// to a path. After [errors.ErrUnsupported] they are sent from the workstation.
	Fetch func(ctx context.Context, h *runtime.Host, path string) error
}

// Source yields Content. It is called for every host, perhaps at once.
type Source func() (Content, error)

// ReadAll returns the bytes of a small Source.
func (s Source) ReadAll() ([]byte, error) {
	content, err := s()
	if err != nil {
		return nil, err
	}
	return content.readAll()
}

func (c Content) readAll() ([]byte, error) {
	r, err := c.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Bytes returns a Source for data.
func Bytes(data []byte) Source {
	content := Content{
		Size:   int64(len(data)),
		SHA256: digest(data),
		Open:   func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
	return func() (Content, error) { return content, nil }
}

// LocalFile returns a Source for a file on the workstation. The file is hashed
// once, however many hosts it goes to, and is never held in memory.
func LocalFile(path string) Source {
	return sync.OnceValues(func() (Content, error) {
		f, err := os.Open(path)
		if err != nil {
			return Content{}, err
		}
		defer f.Close()
		hashed, err := f.Stat()
		if err != nil {
			return Content{}, err
		}
		sum := sha256.New()
		// A folder may have thousands of small files, each of which would get 32 KiB.
		size, err := io.CopyBuffer(sum, struct{ io.Reader }{f}, make([]byte, min(hashed.Size()+1, 32<<10)))
		if err != nil {
			return Content{}, err
		}
		open := func() (io.ReadCloser, error) { return openUnchanged(path, hashed) }
		return Content{Size: size, SHA256: hex.EncodeToString(sum.Sum(nil)), Open: open}, nil
	})
}

// openUnchanged keeps a host from recording one digest for other bytes.
func openUnchanged(path string, hashed os.FileInfo) (io.ReadCloser, error) {
	now, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if now.Size() != hashed.Size() || !now.ModTime().Equal(hashed.ModTime()) {
		return nil, Permanent(fmt.Errorf("%s changed during the run; run the same command again", path))
	}
	return os.Open(path)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
