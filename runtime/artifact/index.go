package artifact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubekeel/kubekeel/runtime/config"
)

// format rises only when an older kk would misread a newer artifact. Unknown
// fields, kinds and tar entries are ignored, so most additions leave it alone.
const format = 1

const (
	indexName     = "kubekeel.json"
	checksumName  = indexName + ".sha256"
	signatureName = indexName + ".minisig"
	sbomName      = "kubekeel.cdx.json"
	blobPrefix    = "blobs/sha256/"
	digestPrefix  = "sha256:"
)

// These bound the memory that any artifact can make kk use.
const (
	maxIndexBytes  = 8 << 20
	maxIndexValues = 1 << 18
	maxReleases    = 1 << 10
	maxEntries     = 1 << 18
	maxWindow      = 8 << 20
	maxSignature   = 16 << 10
)

type index struct {
	Format   int         `json:"format"`
	Versions []Versions  `json:"versions"`
	Files    []fileEntry `json:"files"`
	Images   []ImageSpec `json:"images"`
	// SBOM lets the index's signature cover the entry sbomName.
	SBOM Blob `json:"sbom,omitzero"`
}

type fileEntry struct {
	Kind    Kind   `json:"kind"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Arch    string `json:"arch,omitempty"`
	// Size and SHA256 describe the content; Blob is that content under zstd.
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Blob   Blob   `json:"blob"`
	Origin Origin `json:"origin,omitzero"`
}

// Origin is the download that a file is, or was taken out of.
type Origin struct {
	// URL is the maker's, whichever mirror served it.
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
	Check  Check  `json:"check"`
}

// Check says what a download's SHA-256 was compared with.
type Check string

// The checks of a download.
const (
	CheckPublisher Check = "publisher" // the publisher's checksum file or index
	CheckPinned    Check = "pinned"    // a checksum in the Manifest
	CheckNone      Check = "none"      // nothing; the hash is only recorded
)

func (f fileEntry) item() Item {
	return Item{Kind: f.Kind, Name: f.Name, Version: f.Version, Arch: f.Arch}
}

// Blob identifies stored bytes by their content.
type Blob struct {
	// Digest is "sha256:" and 64 hexadecimal digits.
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

func (b Blob) hex() string { return b.Digest[len(digestPrefix):] }

// ImageSpec describes an image for one architecture.
type ImageSpec struct {
	// Name is a full reference, with a tag, a digest or both.
	Name string `json:"name"`
	Arch string `json:"arch"`
	// Extra marks an image for workloads, which goes to every node.
	Extra bool `json:"extra,omitempty"`
	// Addon marks an extra that an add-on runs. Where there is a registry, only these go to the nodes.
	Addon bool `json:"addon,omitempty"`
	// Target is the manifest, or index of manifests, that Name points at.
	MediaType string `json:"mediaType"`
	Target    Blob   `json:"target"`
	// Blobs are all that Target leads to on Arch: manifest, config and layers.
	Blobs []Blob `json:"blobs"`
	// Others are what an index leads to on other platforms. No node needs them,
	// but a registry takes an index only with all of them.
	Others []Blob `json:"others,omitempty"`
}

func (s ImageSpec) item() Item { return Item{Kind: KindImage, Name: s.Name, Arch: s.Arch} }

func (s ImageSpec) allBlobs() []Blob { return append([]Blob{s.Target}, s.Blobs...) }

// checkFormat comes before all other checks, since a newer format may change any of them.
func checkFormat(data []byte) *Error {
	var head struct {
		Format int `json:"format"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return damaged("its index is unreadable", err)
	case head.Format > format:
		return &Error{
			Cause:  fmt.Sprintf("it has format %d, and this kk reads up to format %d", head.Format, format),
			Remedy: "Use the kk that made the artifact, or a newer one.",
		}
	case head.Format < 1:
		return damaged("its index is invalid", errors.New("it states no format"))
	}
	return nil
}

func parseIndex(data []byte) (index, error) {
	// Three bytes of JSON can stand for a whole struct, so length alone is no bound.
	if len(data) > maxIndexBytes || bytes.Count(data, []byte(",")) > maxIndexValues {
		return index{}, fmt.Errorf("it is over the limit of %d MiB and %d values", maxIndexBytes>>20, maxIndexValues)
	}
	// A set of versions is the largest struct, so these are counted before they are decoded.
	var count struct{ Versions []struct{} }
	if _ = json.Unmarshal(data, &count); len(count.Versions) > maxReleases {
		return index{}, fmt.Errorf("it is over the limit of %d Kubernetes releases", maxReleases)
	}
	var x index
	if err := json.Unmarshal(data, &x); err != nil {
		return index{}, err
	}
	return x, x.validate()
}

// Names and versions end up in paths, commands and config files on hosts.
var (
	wordPattern   = regexp.MustCompile(`^\w[\w.+~-]{0,127}$`)
	namePattern   = regexp.MustCompile(`^\w[\w.+~-]*(/\w[\w.+~-]*)*$`)
	imagePattern  = regexp.MustCompile(`^\w[\w.-]*(:\d+)?(/\w[\w.-]*)+(:\w[\w.-]*|(:\w[\w.-]*)?@sha256:[0-9a-f]{64})$`)
	digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

func (x index) validate() error {
	seen := map[Item]bool{}
	unique := func(i Item, err error) error {
		if err == nil && seen[i] {
			err = errors.New("it is listed twice")
		}
		if err != nil {
			return fmt.Errorf("%.200q: %w", i, err)
		}
		seen[i] = true
		return nil
	}
	for _, v := range x.Versions {
		if err := unique(Item{Kind: "Kubernetes", Name: v.Kubernetes}, v.validate()); err != nil {
			return err
		}
	}
	for _, f := range x.Files {
		if err := unique(f.item(), f.validate()); err != nil {
			return err
		}
	}
	for _, s := range x.Images {
		if err := unique(s.item(), s.validate()); err != nil {
			return err
		}
	}
	if x.SBOM != (Blob{}) {
		return checkBlobs(x.SBOM)
	}
	return nil
}

func (v Versions) validate() error {
	if parsed, err := config.ParseVersion(v.Kubernetes); err != nil || parsed.String() != v.Kubernetes {
		return errors.New("the version is not like v1.34.3")
	}
	optional := slices.DeleteFunc([]string{v.Calico, v.Flannel, v.Cilium, v.LocalPath, v.HAProxy, v.KubeVIP, v.Registry, v.Crictl}, func(w string) bool { return w == "" })
	return checkWords(append(optional, v.Etcd, v.CoreDNS, v.Pause, v.Containerd, v.Runc, v.CNI, v.Helm, v.NodeCache, v.MetalLB)...)
}

func (f fileEntry) validate() error {
	if f.Kind == KindImage || !namePattern.MatchString(f.Name) {
		return errors.New("that is not the kind and name of a file")
	}
	words := []string{string(f.Kind), f.Version}
	if f.Arch != "" {
		words = append(words, f.Arch)
	}
	return errors.Join(checkWords(words...), checkBlobs(f.Blob, Blob{digestPrefix + f.SHA256, f.Size}))
}

func (s ImageSpec) validate() error {
	if !imagePattern.MatchString(s.Name) {
		return errors.New("the name is not a full reference, like docker.io/library/busybox:1.37")
	}
	if !namePattern.MatchString(s.MediaType) {
		return fmt.Errorf("%.80q is not a media type", s.MediaType)
	}
	return errors.Join(checkWords(s.Arch), checkBlobs(s.allBlobs()...), checkBlobs(s.Others...))
}

func checkWords(words ...string) error {
	for _, w := range words {
		if !wordPattern.MatchString(w) {
			return fmt.Errorf("%.80q is not a kind, version or architecture", w)
		}
	}
	return nil
}

func checkBlobs(blobs ...Blob) error {
	for _, b := range blobs {
		if !digestPattern.MatchString(b.Digest) || b.Size < 0 {
			return fmt.Errorf("%.80q of %d bytes is not a SHA-256 digest and size", b.Digest, b.Size)
		}
	}
	return nil
}
