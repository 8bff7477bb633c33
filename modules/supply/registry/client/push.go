package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

const maxManifest = 4 << 20

// Upload is one name in a registry, and the image of each architecture behind it.
type Upload struct {
	Name   Name
	bundle *artifact.Bundle
	images []artifact.ImageSpec
}

// Uploads lists a bundle's images under the names that rename gives them.
func Uploads(b *artifact.Bundle, rename func(image string) string) ([]Upload, error) {
	byName := map[string][]artifact.ImageSpec{}
	for _, e := range b.Contents() {
		if e.Kind != artifact.KindImage {
			continue
		}
		image, err := b.Image(e.Item)
		if err != nil {
			return nil, err
		}
		spec, to := image.Spec(), rename(e.Name)
		i := slices.IndexFunc(byName[to], func(other artifact.ImageSpec) bool { return other.Arch == spec.Arch })
		if i < 0 {
			byName[to] = append(byName[to], spec)
		} else if other := byName[to][i]; other.Target != spec.Target {
			return nil, fmt.Errorf("%s and %s would both become %s\n  Use registry.namespaceRewrite, which keeps namespaces apart, in place of namespaceOverride.", other.Name, spec.Name, to)
		}
	}
	var uploads []Upload
	for _, to := range slices.Sorted(maps.Keys(byName)) {
		uploads = append(uploads, Upload{Name: ParseName(to), bundle: b, images: byName[to]})
	}
	return uploads, nil
}

// Items are the bundle's items that go into the upload.
func (u Upload) Items() []artifact.Item {
	items := make([]artifact.Item, len(u.images))
	for i, image := range u.images {
		items[i] = artifact.Item{Kind: artifact.KindImage, Name: image.Name, Arch: image.Arch}
	}
	return items
}

// Has reports whether the registry gives the same image for each of the upload's architectures.
func (c Client) Has(ctx context.Context, u Upload) (bool, error) {
	repo, err := c.open(ctx, u.Name.Repository, toInspect)
	if err != nil {
		return false, err
	}
	if u.Name.Digest != "" {
		_, found, err := repo.find(ctx, u.Name.Digest)
		return found, err
	}
	held, _, err := repo.find(ctx, u.Name.Tag)
	return !slices.ContainsFunc(u.images, func(image artifact.ImageSpec) bool {
		return !slices.ContainsFunc(held, func(d v1.Descriptor) bool { return BlobOf(d) == image.Target })
	}), err
}

// find returns the manifests behind a name: those of an index, or the one.
func (r *Repository) find(ctx context.Context, reference string) (manifests []v1.Descriptor, found bool, err error) {
	top, err := r.Manifest(ctx, reference)
	switch {
	case err != nil && download.FaultOf(err) == download.FaultAbsent:
		return nil, false, nil
	case err != nil:
		return nil, false, err
	case !top.MediaType.IsIndex():
		return []v1.Descriptor{top.Descriptor}, true, nil
	}
	manifests, _, err = Children(top.Manifest)
	return manifests, true, err
}

// Push sends an image. Architectures that the name already has and the upload lacks stay.
func (c Client) Push(ctx context.Context, u Upload) error {
	repo, err := c.open(ctx, u.Name.Repository, toPush)
	if err != nil {
		return err
	}
	var held []v1.Descriptor
	var taken bool
	if u.Name.Tag != "" {
		if held, taken, err = repo.find(ctx, u.Name.Tag); err != nil {
			return err
		}
	}
	if first := u.images[0]; u.Name.Digest != "" {
		// A tag keeps a pinned image from being collected, but must not displace another.
		reference := u.Name.Digest
		if u.Name.Tag != "" && !taken {
			reference = u.Name.Tag
		}
		return repo.push(ctx, u.bundle, reference, first.Target, types.MediaType(first.MediaType))
	}
	for _, image := range u.images {
		if err := repo.push(ctx, u.bundle, image.Target.Digest, image.Target, types.MediaType(image.MediaType)); err != nil {
			return err
		}
	}
	index, err := u.index(held)
	if err != nil {
		return err
	}
	return repo.put(ctx, u.Name.Tag, index)
}

// index lists the upload's images, and those of held that are for other architectures.
func (u Upload) index(held []v1.Descriptor) (manifest, error) {
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.DockerManifestList}
	index.Manifests = slices.DeleteFunc(held, func(d v1.Descriptor) bool {
		return d.Platform == nil || d.Platform.OS != "linux" ||
			slices.ContainsFunc(u.images, func(image artifact.ImageSpec) bool { return image.Arch == d.Platform.Architecture })
	})
	for _, image := range u.images {
		digest, err := v1.NewHash(image.Target.Digest)
		if err != nil {
			return manifest{}, err
		}
		index.Manifests = append(index.Manifests, v1.Descriptor{
			MediaType: types.MediaType(image.MediaType), Digest: digest, Size: image.Target.Size,
			Platform: &v1.Platform{OS: "linux", Architecture: image.Arch},
		})
	}
	if slices.ContainsFunc(index.Manifests, func(d v1.Descriptor) bool { return d.MediaType != types.DockerManifestSchema2 }) {
		index.MediaType = types.OCIImageIndex
	}
	data, err := json.Marshal(index)
	return manifest{data, index.MediaType}, err
}

// push sends what a manifest refers to, and then the manifest.
func (r *Repository) push(ctx context.Context, b *artifact.Bundle, reference string, at artifact.Blob, mediaType types.MediaType) error {
	content, held := b.Blob(at)
	if !held {
		return errPartial
	}
	data, err := io.ReadAll(io.LimitReader(content, maxManifest))
	if err != nil {
		return err
	}
	manifests, blobs, err := Children(data)
	if err != nil {
		return err
	}
	for _, child := range manifests {
		if err := r.push(ctx, b, child.Digest.String(), BlobOf(child), child.MediaType); err != nil {
			return err
		}
	}
	for _, child := range blobs {
		layer, err := partial.CompressedToLayer(blob{b, child})
		if err == nil {
			err = r.do(ctx, func() error { return remote.WriteLayer(r.name, layer, r.options(ctx)...) })
		}
		if err != nil {
			return err
		}
	}
	return r.put(ctx, reference, manifest{data, mediaType})
}

func (r *Repository) put(ctx context.Context, reference string, m manifest) error {
	return r.do(ctx, func() error { return remote.Put(r.reference(reference), m, r.options(ctx)...) })
}

// Children returns what an index or manifest refers to in its own repository.
func Children(data []byte) (manifests, blobs []v1.Descriptor, err error) {
	var m struct {
		Manifests, Layers []v1.Descriptor
		Config            *v1.Descriptor
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, nil, fmt.Errorf("its manifest is unreadable: %w", err)
	}
	if m.Config != nil {
		blobs = append(blobs, *m.Config)
	}
	// Windows base layers are served from elsewhere.
	layers := slices.DeleteFunc(m.Layers, func(d v1.Descriptor) bool { return !d.MediaType.IsDistributable() })
	return m.Manifests, append(blobs, layers...), nil
}

// BlobOf returns the blob that a descriptor points at.
func BlobOf(d v1.Descriptor) artifact.Blob {
	return artifact.Blob{Digest: d.Digest.String(), Size: d.Size}
}

var errPartial = errors.New("it is pinned by digest, and the artifact holds only some of its platforms, which a registry refuses\n" +
	"  Export again with registry.privateRegistry set in the Cluster file, or from a Manifest.")

type manifest struct {
	data      []byte
	mediaType types.MediaType
}

func (m manifest) RawManifest() ([]byte, error)        { return m.data, nil }
func (m manifest) MediaType() (types.MediaType, error) { return m.mediaType, nil }

// blob is a [partial.CompressedLayer] in a bundle.
type blob struct {
	bundle *artifact.Bundle
	at     v1.Descriptor
}

func (b blob) Digest() (v1.Hash, error)            { return b.at.Digest, nil }
func (b blob) Size() (int64, error)                { return b.at.Size, nil }
func (b blob) MediaType() (types.MediaType, error) { return b.at.MediaType, nil }

func (b blob) Compressed() (io.ReadCloser, error) {
	r, held := b.bundle.Blob(BlobOf(b.at))
	if !held {
		return nil, fmt.Errorf("the artifact lacks blob %s", b.at.Digest)
	}
	return io.NopCloser(r), nil
}
