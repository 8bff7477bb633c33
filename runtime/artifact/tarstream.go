package artifact

import (
	"archive/tar"
	"bytes"
	"io"
)

const blockSize = 512

var zeros [2 * blockSize]byte

// tarStream lays a tar out as a chain of readers, so its length is known
// before any content is read. The bytes depend only on names and contents.
type tarStream struct {
	parts []io.Reader
	size  int64
	blobs map[Blob]bool
}

func (t *tarStream) add(name string, size int64, content io.Reader) {
	var header bytes.Buffer
	// The GNU format takes any size, and the names are short, so this cannot fail.
	_ = tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, Format: tar.FormatGNU})
	padding := -size & (blockSize - 1)
	t.size += int64(header.Len()) + size + padding
	t.parts = append(t.parts, &header, content, bytes.NewReader(zeros[:padding]))
}

func (t *tarStream) addBytes(name string, data []byte) {
	t.add(name, int64(len(data)), bytes.NewReader(data))
}

// addBlob adds a blob unless it is there already.
func (t *tarStream) addBlob(s stored) {
	if t.blobs[s.Blob] {
		return
	}
	if t.blobs == nil {
		t.blobs = map[Blob]bool{}
	}
	t.blobs[s.Blob] = true
	t.add(blobPrefix+s.hex(), s.Size, s.exact())
}

func (t *tarStream) finish() (io.Reader, int64) {
	return io.MultiReader(append(t.parts, bytes.NewReader(zeros[:]))...), t.size + int64(len(zeros))
}
