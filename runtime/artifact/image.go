package artifact

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Image is a container image in a bundle.
type Image struct {
	// Name is the name under which [Archive] has it imported. It may be changed.
	Name string
	// Digest is what `ctr images ls` shows after the import.
	Digest string

	spec  ImageSpec
	blobs []stored
}

// Image finds an image. It checks no digest; [Bundle.Verify] does.
func (b *Bundle) Image(item Item) (Image, error) {
	if item.Kind != KindImage {
		return Image{}, fmt.Errorf("artifact: %s is not an image", item)
	}
	blobs, problem := b.locate(item)
	if problem != "" {
		return Image{}, b.refuse(false, Problem{item, problem})
	}
	spec := b.images[item.key()]
	return Image{Name: NameOnNode(spec.Name), Digest: spec.Target.Digest, spec: spec, blobs: blobs}, nil
}

// NameOnNode returns the name under which containerd looks for a pod's image:
// repo:tag@digest becomes repo@digest.
func NameOnNode(image string) string {
	if _, digest, pinned := strings.Cut(image, "@"); pinned {
		return repository(image) + "@" + digest
	}
	return image
}

// Spec returns what the index says of the image.
func (i Image) Spec() ImageSpec { return i.spec }

// Without returns i with none of the blobs that a node holds already, which [Archive] then leaves out.
func (i Image) Without(held func(Blob) bool) Image {
	i.blobs = slices.DeleteFunc(slices.Clone(i.blobs), func(s stored) bool { return held(s.Blob) })
	return i
}

// Blob streams a manifest, config or layer. It checks no digest; [Bundle.Verify] does.
func (b *Bundle) Blob(blob Blob) (r io.Reader, held bool) {
	s, held := b.blobs[blob]
	if !held {
		return nil, false
	}
	return s.exact(), true
}

// Archive streams images as a tar of an OCI layout, which is what
// `ctr images import -` reads, and returns its length. Shared blobs come once.
func Archive(images ...Image) (r io.ReadCloser, size int64) {
	specs := make([]ImageSpec, len(images))
	for i, image := range images {
		specs[i] = image.spec
		specs[i].Name = image.Name
	}
	var t tarStream
	t.addLayout(specs)
	for _, image := range images {
		for _, s := range image.blobs {
			t.addBlob(s)
		}
	}
	stream, size := t.finish()
	return io.NopCloser(stream), size
}

type ociIndex struct {
	SchemaVersion int             `json:"schemaVersion"`
	MediaType     string          `json:"mediaType"`
	Manifests     []ociDescriptor `json:"manifests"`
}

type ociDescriptor struct {
	MediaType string `json:"mediaType"`
	Blob
	Annotations struct {
		Containerd string `json:"io.containerd.image.name"`
		OCI        string `json:"org.opencontainers.image.ref.name"`
	} `json:"annotations"`
}

// addLayout adds the two files that make the blobs an OCI image layout.
func (t *tarStream) addLayout(images []ImageSpec) {
	x := ociIndex{SchemaVersion: 2, MediaType: "application/vnd.oci.image.index.v1+json", Manifests: []ociDescriptor{}}
	seen := map[ociDescriptor]bool{}
	for _, image := range images {
		d := ociDescriptor{MediaType: image.MediaType, Blob: image.Target}
		d.Annotations.Containerd, d.Annotations.OCI = image.Name, image.Name
		if !seen[d] {
			seen[d] = true
			x.Manifests = append(x.Manifests, d)
		}
	}
	data, _ := json.Marshal(x) // only strings and numbers
	t.addBytes("oci-layout", []byte(`{"imageLayoutVersion":"1.0.0"}`))
	t.addBytes("index.json", data)
}
