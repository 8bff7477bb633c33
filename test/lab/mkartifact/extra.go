package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// extraJobs adds what a folder holds as files/NAME/VERSION, charts/NAME/VERSION
// and images/*.tar, each one image as `docker save` writes it.
func extraJobs(b *artifact.Builder, dir string) (jobs []func() error) {
	if dir == "" {
		return nil
	}
	each := func(pattern string, do func(file string) error) {
		files, _ := filepath.Glob(filepath.Join(dir, pattern)) // the patterns are valid
		for _, file := range files {
			jobs = append(jobs, func() error {
				if err := do(file); err != nil {
					return fmt.Errorf("%s: %w", file, err)
				}
				return nil
			})
		}
	}
	for _, kind := range []artifact.Kind{artifact.KindFile, artifact.KindChart} {
		each(string(kind)+"s/*/*", func(file string) error {
			content, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			return b.AddFile(artifact.Item{Kind: kind, Name: filepath.Base(filepath.Dir(file)), Version: filepath.Base(file)}, bytes.NewReader(content))
		})
	}
	each("images/*.tar", func(file string) error { return addSaved(b, file) })
	return jobs
}

func addSaved(b *artifact.Builder, file string) error {
	listed, err := tarball.LoadManifest(opener(file))
	if err != nil {
		return err
	}
	image, err := tarball.Image(opener(file), nil)
	if err != nil {
		return err
	}
	spec, err := addBlobs(b, image)
	if err != nil {
		return err
	}
	for _, spec.Name = range listed[0].RepoTags {
		b.AddImage(spec)
	}
	return nil
}

func opener(file string) tarball.Opener {
	return func() (io.ReadCloser, error) { return os.Open(file) }
}

func addBlobs(b *artifact.Builder, image v1.Image) (artifact.ImageSpec, error) {
	mediaType, typeErr := image.MediaType()
	manifest, manifestErr := image.RawManifest()
	config, configErr := image.RawConfigFile()
	layers, layersErr := image.Layers()
	if err := errors.Join(typeErr, manifestErr, configErr, layersErr); err != nil {
		return artifact.ImageSpec{}, err
	}
	contents := []io.Reader{bytes.NewReader(manifest), bytes.NewReader(config)}
	for _, layer := range layers {
		content, err := layer.Compressed()
		if err != nil {
			return artifact.ImageSpec{}, err
		}
		defer content.Close()
		contents = append(contents, content)
	}
	var blobs []artifact.Blob
	for _, content := range contents {
		blob, err := b.AddBlob(content)
		if err != nil {
			return artifact.ImageSpec{}, err
		}
		blobs = append(blobs, blob)
	}
	return artifact.ImageSpec{Arch: arch, MediaType: string(mediaType), Target: blobs[0], Blobs: blobs[1:]}, nil
}
