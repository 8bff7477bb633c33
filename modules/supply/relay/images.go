package relay

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// smallBlob is the size up to which a manifest, a config or a layer costs less to send than to fetch.
const smallBlob = 16 << 10

// Layers returns the images without their larger blobs, and each of those once.
func Layers(b *artifact.Bundle, images ...artifact.Image) (rest []artifact.Image, layers []Blob) {
	for _, image := range images {
		rest = append(rest, image.Without(func(blob artifact.Blob) bool {
			sum := strings.TrimPrefix(blob.Digest, "sha256:")
			if blob.Size > smallBlob && !slices.ContainsFunc(layers, func(l Blob) bool { return l.SHA256 == sum }) {
				layers = append(layers, Blob{SHA256: sum, Size: blob.Size, IsPacked: true, Open: func() (io.ReadCloser, error) {
					content, _ := b.Blob(blob) // the image came from this bundle
					return io.NopCloser(content), nil
				}})
			}
			return blob.Size > smallBlob
		}))
	}
	return rest, layers
}

// Import runs a script that reads an archive of the images on its stdin. The host puts
// that together, from the layers that it fetches and the rest. Its errors are those of [Relay.Fetch].
func (r *Relay) Import(ctx context.Context, h *runtime.Host, b *artifact.Bundle, reader remote.Command, images ...artifact.Image) error {
	rest, layers := Layers(b, images...)
	if len(layers) == 0 {
		return errors.ErrUnsupported
	}
	var list bytes.Buffer
	for _, l := range layers {
		var header bytes.Buffer
		if err := tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "blobs/sha256/" + l.SHA256, Size: l.Size, Mode: 0o444}); err != nil {
			return err
		}
		fmt.Fprintln(&list, l.SHA256, l.Size, base64.StdEncoding.EncodeToString(header.Bytes()))
	}
	list.WriteString("\n")
	return r.through(ctx, h, layers, func(ctx context.Context, s *server) error {
		archive, _ := artifact.Archive(rest...)
		defer archive.Close()
		return run(ctx, h, append(s.asSource(ctx), "READER="+reader.Script), io.MultiReader(&list, archive), append([]string{"import"}, reader.Args...)...)
	})
}
