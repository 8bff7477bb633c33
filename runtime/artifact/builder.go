package artifact

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Builder makes an artifact. The same contents give the same bytes, in
// whatever order they were added. Its methods may be called concurrently.
type Builder struct {
	dir string

	mu    sync.Mutex
	index index
	blobs map[Blob]stored
	base  *Bundle
	sign  func(index []byte) []byte
}

// NewBuilder returns a Builder that keeps contents in nameless files in dir
// until Close, since the index must come before them.
func NewBuilder(dir string) *Builder {
	return &Builder{dir: dir, index: index{Format: format}, blobs: map[Blob]stored{}}
}

// Close frees the space that the contents take.
func (b *Builder) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var errs []error
	for _, s := range b.blobs {
		errs = append(errs, s.file.Close())
	}
	clear(b.blobs)
	return errors.Join(errs...)
}

// AddVersions records a Kubernetes release and the versions that go with it.
func (b *Builder) AddVersions(v Versions) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.index.Versions = append(b.index.Versions, v)
}

// Omit makes the artifact a delta: it lists everything, but leaves out the
// bytes that base holds. base must stay open until WriteTo.
func (b *Builder) Omit(base *Bundle) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.base = base
}

// Sign has WriteTo add what sign returns, a minisign signature of the index.
func (b *Builder) Sign(sign func(index []byte) []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sign = sign
}

// Has reports whether a blob needs no AddBlob, because it was added or is omitted.
func (b *Builder) Has(blob Blob) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, added := b.blobs[blob]
	return added || b.omits(blob)
}

func (b *Builder) omits(blob Blob) bool {
	if b.base == nil {
		return false
	}
	_, held := b.base.blobs[blob]
	return held
}

// AddFile compresses and adds an item that is not an image.
func (b *Builder) AddFile(item Item, content io.Reader) error {
	return b.AddFileFrom(item, Origin{}, content)
}

// AddFileFrom is AddFile for a file that was downloaded.
func (b *Builder) AddFileFrom(item Item, origin Origin, content io.Reader) error {
	hash := sha256.New()
	var size int64
	blob, err := b.store(func(w io.Writer) error {
		// Every host being served holds a window in memory, so it is small.
		zw, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		if err != nil {
			return err
		}
		size, err = io.Copy(zw, io.TeeReader(content, hash))
		return errors.Join(err, zw.Close())
	})
	if err != nil {
		return fmt.Errorf("add %s: %w", item, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.index.Files = append(b.index.Files, fileEntry{
		Kind: item.Kind, Name: item.Name, Version: item.Version, Arch: item.Arch,
		Size: size, SHA256: hex.EncodeToString(hash.Sum(nil)), Blob: blob, Origin: origin,
	})
	return nil
}

// AddBlob stores a layer, config or manifest, byte for byte, for AddImage to refer to.
func (b *Builder) AddBlob(content io.Reader) (Blob, error) {
	return b.store(func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

// AddImage adds an image whose blobs come from AddBlob.
func (b *Builder) AddImage(image ImageSpec) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.index.Images = append(b.index.Images, image)
}

func (b *Builder) store(write func(io.Writer) error) (Blob, error) {
	f, err := os.CreateTemp(b.dir, ".blob-")
	if err != nil {
		return Blob{}, err
	}
	hash := sha256.New()
	// With no name, the file cannot outlive a crash.
	if err = os.Remove(f.Name()); err == nil {
		err = write(io.MultiWriter(f, hash))
	}
	size, seekErr := f.Seek(0, io.SeekCurrent)
	if err != nil || seekErr != nil {
		return Blob{}, errors.Join(err, seekErr, f.Close())
	}
	blob := Blob{digestPrefix + hex.EncodeToString(hash.Sum(nil)), size}

	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.blobs[blob]; ok {
		return blob, f.Close()
	}
	b.blobs[blob] = stored{Blob: blob, file: f}
	return blob, nil
}

// WriteTo writes the artifact. It writes nothing if [Open] would refuse the result.
func (b *Builder) WriteTo(w io.Writer) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	x := b.index
	slices.SortFunc(x.Versions, func(a, b Versions) int { return cmp.Compare(a.Kubernetes, b.Kubernetes) })
	slices.SortFunc(x.Files, func(a, b fileEntry) int { return compareItems(a.item(), b.item()) })
	slices.SortFunc(x.Images, func(a, b ImageSpec) int { return compareItems(a.item(), b.item()) })
	b.shareFiles(x.Files)
	if err := x.validate(); err != nil {
		return 0, fmt.Errorf("artifact index: %w", err)
	}
	sbom, err := x.cycloneDX()
	if err != nil {
		return 0, err
	}
	x.SBOM = Blob{fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256(sbom)), int64(len(sbom))}
	data, err := json.MarshalIndent(x, "", " ")
	if err == nil {
		_, err = parseIndex(data)
	}
	if err != nil {
		return 0, fmt.Errorf("artifact index: %w", err)
	}

	var t tarStream
	t.addBytes(indexName, data)
	t.addBytes(checksumName, checksumLine(data))
	if b.sign != nil {
		t.addBytes(signatureName, b.sign(data))
	}
	t.addBytes(sbomName, sbom)
	t.addLayout(x.Images)
	for _, file := range x.Files {
		if err := b.appendBlobs(&t, file.item(), file.Blob); err != nil {
			return 0, err
		}
	}
	for _, image := range x.Images {
		if err := b.appendBlobs(&t, image.item(), append(image.allBlobs(), image.Others...)...); err != nil {
			return 0, err
		}
	}
	r, _ := t.finish()
	return io.Copy(w, r)
}

// shareFiles points files at the base's copy of their content, which another
// release of kk may have compressed to other bytes.
func (b *Builder) shareFiles(files []fileEntry) {
	if b.base == nil {
		return
	}
	held := map[string]Blob{}
	for _, item := range slices.SortedFunc(maps.Keys(b.base.files), compareItems) {
		if f := b.base.files[item]; b.omits(f.Blob) {
			held[f.SHA256] = f.Blob
		}
	}
	for i, f := range files {
		files[i].Blob = cmp.Or(held[f.SHA256], f.Blob)
	}
}

func (b *Builder) appendBlobs(t *tarStream, item Item, blobs ...Blob) error {
	for _, blob := range blobs {
		switch s, added := b.blobs[blob]; {
		case b.omits(blob):
		case added:
			t.addBlob(s)
		default:
			return fmt.Errorf("%s refers to blob %s, which was never added", item, blob.Digest)
		}
	}
	return nil
}
