package client

import (
	"bytes"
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
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubekeel/kubekeel/modules/download"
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

// Push sends an image, unless the registry has it or dryRun is set, and reports
// whether the registry lacked it.
func (c Client) Push(ctx context.Context, u Upload, dryRun bool) (changed bool, err error) {
	top, err := u.top()
	if err != nil {
		return false, err
	}
	repo, err := c.open(ctx, u.Name.Repository, transport.PushScope)
	if err != nil {
		return false, err
	}
	found, err := repo.Manifest(ctx, u.Name.Reference())
	switch {
	case err == nil && bytes.Equal(found.Manifest, top.data):
		return false, nil
	case err != nil && download.FaultOf(err) != download.FaultAbsent:
		return false, err
	case dryRun:
		return true, nil
	}
	// A tag keeps a pinned image from being collected, but must not displace another.
	reference := u.Name.Reference()
	if u.Name.Tag != "" && u.Name.Digest != "" {
		if _, err := repo.Manifest(ctx, u.Name.Tag); err != nil {
			reference = u.Name.Tag
		}
	}
	return true, repo.push(ctx, u.bundle, reference, top)
}

// top returns what the name is to point at: a pinned image's own bytes, or else
// an index of the architectures.
func (u Upload) top() (manifest, error) {
	if first := u.images[0]; u.Name.Digest != "" {
		return readManifest(u.bundle, first.Target, types.MediaType(first.MediaType))
	}
	index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.DockerManifestList}
	for _, image := range u.images {
		digest, err := v1.NewHash(image.Target.Digest)
		if err != nil {
			return manifest{}, err
		}
		mediaType := types.MediaType(image.MediaType)
		if mediaType != types.DockerManifestSchema2 {
			index.MediaType = types.OCIImageIndex
		}
		index.Manifests = append(index.Manifests, v1.Descriptor{
			MediaType: mediaType, Digest: digest, Size: image.Target.Size,
			Platform: &v1.Platform{OS: "linux", Architecture: image.Arch},
		})
	}
	data, err := json.Marshal(index)
	return manifest{data, index.MediaType}, err
}

// push sends what a manifest refers to, and then the manifest.
func (r *Repository) push(ctx context.Context, b *artifact.Bundle, reference string, m manifest) error {
	manifests, blobs, err := Children(m.data)
	if err != nil {
		return err
	}
	for _, child := range manifests {
		m, err := readManifest(b, BlobOf(child), child.MediaType)
		if err == nil {
			err = r.push(ctx, b, child.Digest.String(), m)
		}
		if err != nil {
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

func readManifest(b *artifact.Bundle, at artifact.Blob, mediaType types.MediaType) (manifest, error) {
	r, held := b.Blob(at)
	if !held {
		return manifest{}, errPartial
	}
	data, err := io.ReadAll(io.LimitReader(r, maxManifest))
	return manifest{data, mediaType}, err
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
