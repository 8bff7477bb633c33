package mirror

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/test/expect"
)

// PublishSamples publishes made-up content for each item that has a maker.
func (m *Mirror) PublishSamples(t testing.TB, items []artifact.Item) {
	t.Helper()
	files, arches := map[artifact.Item][]byte{}, map[string][]string{}
	for _, item := range items {
		switch item.Kind {
		case artifact.KindImage:
			arches[item.Name] = append(arches[item.Name], item.Arch)
		case artifact.KindProgram:
			files[item] = Program(item.Arch, item.String())
		default:
			files[item] = []byte(item.String())
		}
	}
	m.PublishFiles(t, files)
	for name, its := range arches {
		m.Registry.Push(t, name, Index(t, name, its...))
	}
}

// PublishStandIns publishes each item that a bundle holds in some version, as
// its maker would publish the version that is asked for.
func (m *Mirror) PublishStandIns(t testing.TB, b *artifact.Bundle, items []artifact.Item) {
	t.Helper()
	files, images := map[artifact.Item][]byte{}, map[string]string{}
	for _, e := range b.Contents() {
		for _, item := range items {
			switch {
			case item.Kind != e.Kind || item.Arch != e.Arch:
			case item.Kind != artifact.KindImage && item.Name == e.Name:
				files[item] = Read(t, b, e.Item)
			case item.Kind == artifact.KindImage && client.ParseName(item.Name).Repository == client.ParseName(e.Name).Repository:
				images[e.Name] = m.Registry.Host + "/" + item.Name
			}
		}
	}
	m.PublishFiles(t, files)
	uploads, err := client.Uploads(b, func(image string) string { return cmp.Or(images[image], image) })
	expect.NoError(t, err)
	for _, u := range uploads {
		if strings.HasPrefix(u.Name.Repository, m.Registry.Host+"/") {
			expect.NoError(t, client.Client{CAFiles: []string{m.CAFile}}.Push(t.Context(), u))
		}
	}
}

// Read returns a file of a bundle.
func Read(t testing.TB, b *artifact.Bundle, item artifact.Item) []byte {
	t.Helper()
	file, err := b.File(item)
	expect.NoError(t, err)
	r, err := file.Open()
	expect.NoError(t, err)
	defer r.Close()
	content, err := io.ReadAll(r)
	expect.NoError(t, err)
	return content
}

// PublishFiles publishes programs and charts, in tarballs where their makers use them.
func (m *Mirror) PublishFiles(t testing.TB, files map[artifact.Item][]byte) {
	t.Helper()
	tarballs := map[export.Location]map[string][]byte{}
	for item, content := range files {
		switch at, err := export.Locate(item); {
		case err != nil: // an add-on's, which the test publishes
		case at.Repo != "":
			m.PublishChart(at.Repo, item.Name, item.Version, content)
		case at.Member == "":
			m.publish(at, content)
		default:
			member := at.Member
			if at.Member = ""; tarballs[at] == nil {
				tarballs[at] = map[string][]byte{}
			}
			tarballs[at][member] = content
		}
	}
	for at, members := range tarballs {
		m.publish(at, Tarball(t, members))
	}
}

// publish writes the checksum in the form that this maker's release script does.
func (m *Mirror) publish(at export.Location, content []byte) {
	m.Put(at.URL, content)
	sum := SHA256(content)
	line := fmt.Sprintf("%s  %s\n", sum, path.Base(at.URL))
	switch others := string(m.Get(at.Checksums)); {
	case at.Checksums == "":
	case strings.Contains(at.URL, "dl.k8s.io"):
		m.Put(at.Checksums, []byte(sum))
	case strings.Contains(at.URL, "/distribution/"):
		m.Put(at.Checksums, []byte(sum+"\n"))
	case strings.Contains(at.URL, "/runc/"):
		m.Put(at.Checksums, []byte("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n"+line+others+"-----BEGIN PGP SIGNATURE-----\n"))
	default:
		m.Put(at.Checksums, []byte(line+others))
	}
}

// PublishChart adds a chart to a repository. A repository here holds charts of one name.
func (m *Mirror) PublishChart(repo, name, version string, content []byte) {
	index := m.Get(repo + "/index.yaml")
	if index == nil {
		index = fmt.Appendf(nil, "apiVersion: v1\nentries:\n  %s:\n", name)
	}
	file := fmt.Sprintf("charts/%s-%s.tgz", name, version)
	m.Put(repo+"/"+file, content)
	m.Put(repo+"/index.yaml", fmt.Appendf(index, "  - {version: %s, digest: %q, urls: [%s]}\n", version, SHA256(content), file))
}

// Tarball returns a .tar.gz. Its names begin with ./, as those of some makers do.
func Tarball(t testing.TB, files map[string][]byte) []byte {
	t.Helper()
	return pack(t, "./", files)
}

func pack(t testing.TB, prefix string, files map[string][]byte) []byte {
	var out bytes.Buffer
	zw, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	tw := tar.NewWriter(zw)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		expect.NoError(t, tw.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := tw.Write(files[name])
		expect.NoError(t, err)
	}
	expect.NoError(t, tw.Close())
	expect.NoError(t, zw.Close())
	return out.Bytes()
}

// Program returns the start of an executable for an architecture, and then text.
func Program(arch, text string) []byte {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64)}
	if arch == "arm64" {
		header.Machine = uint16(elf.EM_AARCH64)
	}
	copy(header.Ident[:], elf.ELFMAG)
	data, _ := binary.Append(nil, binary.LittleEndian, header) // it has a fixed size
	return append(data, text...)
}

// BaseLayer is in every sample image.
const BaseLayer = "the layer that all sample images share"

// Image returns an image of two layers: [BaseLayer], and the text "layer of TEXT on ARCH".
func Image(t testing.TB, text, arch string) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch})
	expect.NoError(t, err)
	image, err = mutate.AppendLayers(image,
		static.NewLayer([]byte(BaseLayer), types.DockerLayer), static.NewLayer([]byte("layer of "+text+" on "+arch), types.DockerLayer))
	expect.NoError(t, err)
	return image
}

// Index returns an index of an [Image] for each architecture.
func Index(t testing.TB, text string, arches ...string) v1.ImageIndex {
	t.Helper()
	var index v1.ImageIndex = empty.Index
	for _, arch := range arches {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: Image(t, text, arch), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	return index
}
