// Package foreign turns other tools' archives of images into artifacts.
package foreign

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// each calls visit for the regular files of a tar, until it returns false.
func each(path string, visit func(name string, content io.Reader) (bool, error)) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	for archive := tar.NewReader(f); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if more, err := visit(filepath.Clean(header.Name), archive); err != nil || !more {
			return err
		}
	}
}

func holds(path string, wanted func(name string) bool) (found bool) {
	// What is no tar is left to the artifact's reader, which says so.
	_ = each(path, func(name string, _ io.Reader) (bool, error) {
		found = wanted(name)
		return !found, nil
	})
	return found
}

func is(wanted string) func(string) bool { return func(name string) bool { return name == wanted } }

// IsArchive reports whether a file is what docker save writes, or a tar of an OCI layout, and no artifact.
func IsArchive(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	// The index comes last, so one that is cut off may have only blobs.
	return !holds(path, is(artifactIndex)) && holds(path, func(name string) bool {
		return name == "index.json" || name == "manifest.json" || strings.HasPrefix(name, "blobs/")
	})
}

// artifactIndex is what only an artifact has.
const artifactIndex = "kubekeel.json"

type named struct {
	name  string
	image v1.Image
}

// Convert writes an archive's images as an artifact into an empty folder, and returns its path.
func Convert(path, scratch string) (string, error) {
	out, err := convert(path, scratch)
	if err != nil {
		return "", refusal.Input("Save it again, with each image under a name and a tag.", "cannot use the archive %s: %v", path, err)
	}
	return out, nil
}

func convert(path, scratch string) (string, error) {
	if err := each(path, func(string, io.Reader) (bool, error) { return true, nil }); errors.Is(err, io.ErrUnexpectedEOF) {
		return "", errors.New("it is cut off")
	}
	read := fromDocker
	if holds(path, is("index.json")) {
		read = func(path string) ([]named, error) { return fromLayout(path, scratch) }
	}
	images, err := read(path)
	if err != nil || len(images) == 0 {
		return "", cmp.Or(err, errors.New("it holds no image with a full name"))
	}
	b := artifact.NewBuilder(scratch)
	defer b.Close()
	for _, n := range images {
		if err := add(b, n); err != nil {
			return "", fmt.Errorf("%s: %w", n.name, err)
		}
	}
	f, err := os.Create(filepath.Join(scratch, "images.tar"))
	if err != nil {
		return "", err
	}
	_, err = b.WriteTo(f)
	return f.Name(), cmp.Or(err, f.Close())
}

func fromDocker(path string) (all []named, err error) {
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	listed, err := tarball.LoadManifest(open)
	for _, entry := range listed {
		for _, text := range entry.RepoTags {
			tag, err := name.NewTag(text)
			if err != nil {
				return nil, err
			}
			image, err := tarball.Image(open, &tag)
			if err != nil {
				return nil, err
			}
			all = append(all, named{text, image})
		}
	}
	return all, err
}

func fromLayout(path, scratch string) (all []named, err error) {
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = each(path, func(name string, content io.Reader) (bool, error) {
		if err := root.MkdirAll(filepath.Join("layout", filepath.Dir(name)), 0o700); err != nil {
			return false, err
		}
		f, err := root.Create(filepath.Join("layout", name))
		if err != nil {
			return false, err
		}
		_, err = io.Copy(f, content)
		return true, cmp.Or(err, f.Close())
	})
	if err != nil {
		return nil, err
	}
	index, err := layout.ImageIndexFromPath(filepath.Join(scratch, "layout"))
	if err != nil {
		return nil, err
	}
	return below(index, "")
}

// below lists the images of an index. An archive may hold only some of the platforms that it lists.
func below(index v1.ImageIndex, inherited string) (all []named, err error) {
	listing, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	for _, d := range listing.Manifests {
		name := cmp.Or(inherited, d.Annotations["io.containerd.image.name"], d.Annotations["org.opencontainers.image.ref.name"])
		isForNodes := d.Platform == nil || (d.Platform.OS == "linux" && slices.Contains([]string{"", "v1", "v8"}, d.Platform.Variant))
		switch {
		// That annotation may be a tag alone.
		case !strings.ContainsAny(name, ":/"), !isForNodes:
		case d.MediaType.IsIndex():
			inner, err := index.ImageIndex(d.Digest)
			if err != nil {
				return nil, err
			}
			more, err := below(inner, name)
			if all = append(all, more...); err != nil {
				return nil, err
			}
		default:
			image, err := index.Image(d.Digest)
			if err == nil {
				_, err = image.ConfigFile()
			}
			if err == nil {
				all = append(all, named{name, image})
			} else if inherited == "" {
				return nil, err
			}
		}
	}
	return all, nil
}

func add(b *artifact.Builder, n named) error {
	settings, settingsErr := n.image.ConfigFile()
	rawSettings, rawErr := n.image.RawConfigFile()
	manifest, manifestErr := n.image.RawManifest()
	mediaType, typeErr := n.image.MediaType()
	layers, layersErr := n.image.Layers()
	if err := cmp.Or(settingsErr, rawErr, manifestErr, typeErr, layersErr); err != nil {
		return err
	}
	target, targetErr := b.AddBlob(bytes.NewReader(manifest))
	first, firstErr := b.AddBlob(bytes.NewReader(rawSettings))
	spec := artifact.ImageSpec{Name: client.ParseName(n.name).String(), Arch: settings.Architecture, Extra: true, MediaType: string(mediaType), Target: target, Blobs: []artifact.Blob{first}}
	for _, layer := range layers {
		blob, err := addLayer(b, layer)
		if spec.Blobs = append(spec.Blobs, blob); err != nil {
			return err
		}
	}
	b.AddImage(spec)
	return cmp.Or(targetErr, firstErr)
}

func addLayer(b *artifact.Builder, layer v1.Layer) (artifact.Blob, error) {
	content, err := layer.Compressed()
	if err != nil {
		return artifact.Blob{}, err
	}
	defer content.Close()
	blob, err := b.AddBlob(content)
	stated, statedErr := layer.Digest()
	if err := cmp.Or(err, statedErr); err != nil || blob.Digest == stated.String() {
		return blob, err
	}
	return blob, fmt.Errorf("its layer %s is damaged", stated)
}
