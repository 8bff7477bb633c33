// Package zip compresses what crosses a slow link, for a host's gzip.
package zip

import (
	"bufio"
	"cmp"
	"io"

	"github.com/klauspost/compress/gzip"
)

// Reader yields r compressed. Close it to stop reading r.
func Reader(r io.Reader) io.ReadCloser {
	zipped, w := io.Pipe()
	go func() {
		buffered := bufio.NewWriterSize(w, 64<<10)
		zip, _ := gzip.NewWriterLevel(buffered, 4) // the level is valid
		_, err := io.Copy(zip, r)
		w.CloseWithError(cmp.Or(err, zip.Close(), buffered.Flush()))
	}()
	return zipped
}
