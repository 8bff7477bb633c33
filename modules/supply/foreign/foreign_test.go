package foreign

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/mirror"
)

func TestArchives(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved.tar")
	expect.NoError(t, tarball.WriteToFile(saved, name.MustParseReference("shop:42"), mirror.Image(t, "shop", "arm64")))
	for range 2 {
		expect.Equal(t, IsArchive(saved), true)
		converted, err := Convert(saved, t.TempDir())
		expect.NoError(t, err)
		expect.Equal(t, IsArchive(converted), false)
		b, err := artifact.Open(converted)
		expect.NoError(t, err)
		defer b.Close()
		expect.NoError(t, b.VerifyAll(t.Context()))
		expect.Equal(t, b.Extras("arm64")[0].Name, "docker.io/library/shop:42")

		whole, err := os.ReadFile(saved)
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(saved, whole[:len(whole)/2], 0o600))
		_, err = Convert(saved, t.TempDir())
		expect.Error(t, err, "cannot use the archive")

		// The second round reads an OCI layout.
		image, err := b.Image(b.Extras("arm64")[0])
		expect.NoError(t, err)
		layout, _ := artifact.Archive(image)
		whole, err = io.ReadAll(layout)
		expect.NoError(t, errors.Join(err, os.WriteFile(saved, whole, 0o600)))
	}
}

func TestAnArchiveThatIsCutBeforeItsIndex(t *testing.T) {
	var text bytes.Buffer
	w := tar.NewWriter(&text)
	expect.NoError(t, w.WriteHeader(&tar.Header{Name: "blobs/sha256/0123", Size: 4096}))
	saved := filepath.Join(t.TempDir(), "saved.tar")
	expect.NoError(t, os.WriteFile(saved, text.Bytes(), 0o600))
	expect.Equal(t, IsArchive(saved), true)
	_, err := Convert(saved, t.TempDir())
	expect.Error(t, err, "it is cut off", "Save it again")
}
