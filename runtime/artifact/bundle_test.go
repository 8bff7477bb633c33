package artifact

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

func checkSample(t *testing.T, b *Bundle) {
	t.Helper()
	if err := b.Verify(t.Context(), sampleItems); err != nil {
		t.Fatal(err)
	}
	if v, err := b.Versions("v1.34.3"); v != sampleVersions {
		t.Errorf("versions are %+v, %v", v, err)
	}
	for _, item := range []Item{kubeadm, chart} {
		want := contentOf(item)
		if got, err := read(b, item); got != want || err != nil {
			t.Errorf("%s reads as %q, %v", item, got, err)
		}
		if f := must(b.File(item)); f.Size != int64(len(want)) || f.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(want))) {
			t.Errorf("%s has size %d and digest %s", item, f.Size, f.SHA256)
		}
	}
	if got := must(b.Image(pause)); got.Name != pause.Name || got.Digest != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(contentOf(pause)))) {
		t.Errorf("pause is %s at %s", got.Name, got.Digest)
	}
	if got := b.Extras("amd64"); !slices.Equal(got, []Item{busybox}) || len(b.Extras("arm64")) > 0 {
		t.Errorf("extras are %v and %v", got, b.Extras("arm64"))
	}
}

func TestRoundTrip(t *testing.T) { checkSample(t, open(t, save(t, sample(t)))) }

// The fixture must never be made again: it stands for the artifacts that users have.
func TestFormat1StillOpens(t *testing.T) { checkSample(t, open(t, "testdata/format1.tar")) }

func TestAdditionsAreIgnored(t *testing.T) {
	entries := unpack(edited(t, `"format": 1,`, `"format": 1, "base": ["x"],`))
	entries = slices.Insert(entries, 2, entry{indexName + ".minisig", "signature"}, entry{"../outside", "x"})
	checkSample(t, open(t, save(t, pack(entries...))))
}

func TestOrderDoesNotChangeTheBytes(t *testing.T) {
	if !bytes.Equal(sample(t), build(t, sampleVersions, busybox, pause, chart, kubeadm)) {
		t.Error("the artifacts differ")
	}
}

func TestDeltaTakesBytesFromItsBase(t *testing.T) {
	delta := save(t, pack(unpack(sample(t))[:2]...))
	refusal(t, open(t, delta).Verify(t.Context(), sampleItems), "bytes are missing", "with its base")
	checkSample(t, open(t, save(t, sample(t)), delta))
}

func TestVersions(t *testing.T) {
	older := sampleVersions
	older.Kubernetes = "v1.9.11"
	b := open(t, save(t, sample(t)), save(t, build(t, older)))
	for ask, want := range map[string]Versions{"": sampleVersions, "v1.9.11": older, "1.34.3": sampleVersions} {
		if got, err := b.Versions(ask); got != want {
			t.Errorf("Versions(%q) = %v, %v", ask, got, err)
		}
	}
	_, err := b.Versions("v1.35.0")
	refusal(t, err, "v1.9.11, v1.34.3, not v1.35.0")
	_, err = open(t, save(t, withIndex(`{"format":1}`))).Versions("")
	refusal(t, err, "no Kubernetes")
}

func TestConcurrentReaders(t *testing.T) {
	content := make([]byte, 3<<20)
	must(rand.NewChaCha8([32]byte{}).Read(content[:2<<20]))
	dir := t.TempDir()
	builder := NewBuilder(dir)
	defer builder.Close()
	must(0, builder.AddFile(kubeadm, bytes.NewReader(content)))
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("a crash would leave %v behind", left)
	}
	var out bytes.Buffer
	must(builder.WriteTo(&out))

	b := open(t, save(t, out.Bytes()))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if got, err := read(b, kubeadm); got != string(content) || err != nil {
				t.Errorf("read %d bytes, %v", len(got), err)
			}
		})
	}
	wg.Wait()
}

func TestArchive(t *testing.T) {
	b := open(t, save(t, sample(t)))
	original, renamed := must(b.Image(pause)), must(b.Image(pause))
	renamed.Name = "registry.example/k8s/pause:3.10.1"
	r, size := Archive(original, renamed, original, must(b.Image(busybox)))
	defer r.Close()
	data := must(io.ReadAll(r))
	if int64(len(data)) != size {
		t.Errorf("promised %d bytes, gave %d", size, len(data))
	}

	entries := unpack(data)
	want := []entry{{"oci-layout", `{"imageLayoutVersion":"1.0.0"}`}, {"index.json", entries[1].content}}
	for _, blob := range []string{contentOf(pause), sharedLayer, contentOf(busybox)} {
		want = append(want, entry{fmt.Sprintf("blobs/sha256/%x", sha256.Sum256([]byte(blob))), blob})
	}
	if !slices.Equal(entries, want) {
		t.Errorf("entries are %q", entries)
	}
	var layout struct {
		Manifests []struct {
			Digest      string
			Annotations map[string]string
		}
	}
	must(0, json.Unmarshal([]byte(entries[1].content), &layout))
	var names []string
	for _, m := range layout.Manifests {
		names = append(names, m.Annotations["io.containerd.image.name"])
	}
	if !slices.Equal(names, []string{pause.Name, renamed.Name, busybox.Name}) || layout.Manifests[1].Digest != original.Digest {
		t.Errorf("index.json is %s", entries[1].content)
	}
}

func TestVerifyStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := open(t, save(t, sample(t))).Verify(ctx, sampleItems); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBuilderWritesNothingInvalid(t *testing.T) {
	absent := Blob{"sha256:" + strings.Repeat("0", 64), 1}
	for want, fill := range map[string]func(*Builder){
		"listed twice":     func(b *Builder) { b.AddVersions(sampleVersions); b.AddVersions(sampleVersions) },
		"a full reference": func(b *Builder) { b.AddImage(ImageSpec{Name: "busybox"}) },
		"never added": func(b *Builder) {
			b.AddImage(ImageSpec{Name: pause.Name, Arch: "arm64", MediaType: "a/b", Target: absent})
		},
	} {
		b := NewBuilder(t.TempDir())
		fill(b)
		if n, err := b.WriteTo(io.Discard); n != 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("wrote %d bytes, %v; want %q", n, err, want)
		}
	}
}
