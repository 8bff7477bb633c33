package artifact

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	sampleVersions = Versions{
		Kubernetes: "v1.34.3", Etcd: "3.6.5-0", CoreDNS: "v1.12.1", Pause: "3.10.1", Containerd: "v2.2.0",
		Runc: "v1.3.0", CNI: "v1.8.0", Helm: "v4.0.0", NodeCache: "1.26.8", MetalLB: "0.15.2",
	}
	kubeadm     = Item{Kind: KindProgram, Name: "kubeadm", Version: "v1.34.3", Arch: "amd64", Part: Node}
	chart       = Item{Kind: KindChart, Name: "metallb", Version: "0.15.2", Part: MetalLB}
	pause       = Item{Kind: KindImage, Name: "registry.k8s.io/pause:3.10.1", Arch: "amd64", Part: Node}
	busybox     = Item{Kind: KindImage, Name: "docker.io/library/busybox:1", Arch: "amd64", Part: Addons}
	sampleItems = []Item{kubeadm, chart, pause, busybox}
)

// contentOf is a file's content, or an image's manifest.
func contentOf(item Item) string { return "content of " + item.String() }

const sharedLayer = "a layer that all images share"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func build(t testing.TB, v Versions, items ...Item) []byte {
	t.Helper()
	return buildWith(t, func(*Builder) {}, v, items...)
}

func buildWith(t testing.TB, setUp func(*Builder), v Versions, items ...Item) []byte {
	t.Helper()
	b := NewBuilder(t.TempDir())
	defer b.Close()
	setUp(b)
	b.AddVersions(v)
	for _, item := range items {
		content := strings.NewReader(contentOf(item))
		if item.Kind == KindImage {
			b.AddImage(ImageSpec{
				Name: item.Name, Arch: item.Arch, Extra: item == busybox, MediaType: "application/vnd.oci.image.manifest.v1+json",
				Target: must(b.AddBlob(content)), Blobs: []Blob{must(b.AddBlob(strings.NewReader(sharedLayer)))},
			})
		} else if err := b.AddFile(item, content); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	must(b.WriteTo(&out))
	return out.Bytes()
}

func sample(t testing.TB) []byte { return build(t, sampleVersions, sampleItems...) }

func save(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "artifact.tar")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, paths ...string) *Bundle {
	t.Helper()
	b, err := Open(paths...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return b
}

func read(b *Bundle, item Item) (string, error) {
	f, err := b.File(item)
	if err != nil {
		return "", err
	}
	r := must(f.Open())
	defer r.Close()
	data, err := io.ReadAll(r)
	return string(data), err
}

type entry struct{ name, content string }

func pack(entries ...entry) []byte {
	var out bytes.Buffer
	tw := tar.NewWriter(&out)
	for _, e := range entries {
		must(0, tw.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.content))}))
		must(io.WriteString(tw, e.content))
	}
	must(0, tw.Close())
	return out.Bytes()
}

func unpack(data []byte) []entry {
	var entries []entry
	for tr := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := tr.Next()
		if err == io.EOF {
			return entries
		}
		entries = append(entries, entry{must(header, err).Name, string(must(io.ReadAll(tr)))})
	}
}

// withIndex packs an index with a right checksum, so that what it says is put to the test.
func withIndex(text string, rest ...entry) []byte {
	return pack(append([]entry{{indexName, text}, {checksumName, string(checksumLine([]byte(text)))}}, rest...)...)
}

// edited is the sample with one replacement in its index.
func edited(t testing.TB, from, to string) []byte {
	t.Helper()
	entries := unpack(sample(t))
	if !strings.Contains(entries[0].content, from) {
		t.Fatalf("the index lacks %q", from)
	}
	return withIndex(strings.Replace(entries[0].content, from, to, 1), entries[2:]...)
}

// refusal demands an *Error with a path, a remedy and each of the phrases.
func refusal(t testing.TB, err error, phrases ...string) []Problem {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || len(e.Paths) == 0 || e.Cause == "" || e.Remedy == "" {
		t.Fatalf("want an *Error with path, cause and remedy, got %#v", err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(e.Error(), phrase) {
			t.Errorf("%q is not in:\n%v", phrase, e)
		}
	}
	return e.Problems
}
