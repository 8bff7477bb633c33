package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/kubekeel/kubekeel/runtime/artifact"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

type process struct {
	User       string   `json:",omitempty"`
	Entrypoint []string `json:",omitempty"`
	Cmd        []string `json:",omitempty"`
	Env        []string
	WorkingDir string
}

// processOf starts each program the way upstream's image does.
func processOf(name string) process {
	p := process{Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}, WorkingDir: "/"}
	switch name {
	case "pause":
		p.User, p.Entrypoint = "65535:65535", []string{"/bin/sleep", "infinity"}
	case "haproxy":
		p.User, p.Cmd = "99:99", []string{name, "-f", "/usr/local/etc/haproxy/haproxy.cfg"}
	case "busybox":
		p.Cmd = []string{"sh"}
	case "coredns", "node-cache", "controller", "speaker", "kube-vip":
		p.Entrypoint = []string{"/" + name}
	default:
		p.Cmd = []string{name}
	}
	return p
}

type imageConfig struct {
	Architecture string  `json:"architecture"`
	OS           string  `json:"os"`
	Config       process `json:"config"`
	RootFS       rootFS  `json:"rootfs"`
}

type rootFS struct {
	Type    string   `json:"type"`
	DiffIDs []string `json:"diff_ids"`
}

type manifest struct {
	SchemaVersion int          `json:"schemaVersion"`
	MediaType     string       `json:"mediaType"`
	Config        descriptor   `json:"config"`
	Layers        []descriptor `json:"layers"`
}

type descriptor struct {
	MediaType string `json:"mediaType"`
	artifact.Blob
}

// addImage stores an image whose one layer is the folder root.
func addImage(b *artifact.Builder, root string, p process) (artifact.ImageSpec, error) {
	// zstd, because hosts unpack it faster than gzip.
	var compressed bytes.Buffer
	zw, err := zstd.NewWriter(&compressed, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return artifact.ImageSpec{}, err
	}
	diffID := sha256.New()
	if err := errors.Join(writeLayer(io.MultiWriter(zw, diffID), root), zw.Close()); err != nil {
		return artifact.ImageSpec{}, err
	}
	layer, err := b.AddBlob(&compressed)
	if err != nil {
		return artifact.ImageSpec{}, err
	}
	config, err := addJSON(b, imageConfig{arch, "linux", p, rootFS{"layers", []string{fmt.Sprintf("sha256:%x", diffID.Sum(nil))}}})
	if err != nil {
		return artifact.ImageSpec{}, err
	}
	target, err := addJSON(b, manifest{
		SchemaVersion: 2,
		MediaType:     manifestType,
		Config:        descriptor{"application/vnd.oci.image.config.v1+json", config},
		Layers:        []descriptor{{"application/vnd.oci.image.layer.v1.tar+zstd", layer}},
	})
	return artifact.ImageSpec{Arch: arch, MediaType: manifestType, Target: target, Blobs: []artifact.Blob{config, layer}}, err
}

func addJSON[T imageConfig | manifest](b *artifact.Builder, document T) (artifact.Blob, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return artifact.Blob{}, err
	}
	return b.AddBlob(bytes.NewReader(data))
}

// writeLayer leaves out times and owners, so that digests are repeatable.
func writeLayer(w io.Writer, root string) error {
	tw := tar.NewWriter(w)
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := filepath.Join(root, name)
		header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm() &^ 0o022)}
		switch {
		case info.IsDir():
			header.Typeflag, header.Name = tar.TypeDir, name+"/"
			if info.Mode()&fs.ModeSticky != 0 {
				header.Mode = 0o1777
			}
			return tw.WriteHeader(header)
		case info.Mode()&fs.ModeSymlink != 0:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(file); err != nil {
				return err
			}
			return tw.WriteHeader(header)
		}
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		header.Size = info.Size()
		if err := tw.WriteHeader(header); err != nil {
			return err
		}
		_, err = io.Copy(tw, f)
		return err
	})
	return errors.Join(err, tw.Close())
}
