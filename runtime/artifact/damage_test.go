package artifact

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	zw := gzip.NewWriter(&out)
	must(zw.Write(data))
	must(0, zw.Close())
	return out.Bytes()
}

func TestOpenRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":          {nil, "not a KubeKeel artifact"},
		"another tar":    {pack(entry{"README", "x"}), "not a KubeKeel artifact"},
		"another tar.gz": {gzipped(pack(entry{"README", "x"})), "not a KubeKeel artifact"},
		"compressed":     {gzipped(sample(t)), "gunzip"},
		"KubeKey":        {gzipped(pack(entry{"./", ""}, entry{"./cni/v1.2.0/amd64/cni.tgz", "x"})), "KubeKey artifact"},
		"newer":          {pack(entry{indexName, `{"files": "another shape", "format": 2}`}), "format 2, and this kk reads up to format 1"},
		"no format":      {withIndex(`{}`), "states no format"},
		"not JSON":       {withIndex(`format: 1`), "unreadable"},
		"no checksum":    {pack(entry{indexName, `{"format":1}`}), checksumName},
		"altered index":  {bytes.Replace(sample(t), []byte("3.6.5-0"), []byte("3.6.6-0"), 1), "SHA-256 differs"},
		"path in name":   {edited(t, `"kubeadm"`, `"../../bin/sh"`), "../../bin/sh"},
		"path in digest": {edited(t, `"sha256:`, `"sha256:../`), "not a SHA-256"},
		"shell in tag":   {edited(t, `"3.6.5-0"`, `"$(id)"`), "not a kind, version"},
		"negative size":  {edited(t, `"size": `, `"size": -`), "not a SHA-256 digest and size"},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, c.data)
			_, err := Open(path)
			refusal(t, err, path, c.want)
		})
	}

	_, err := Open(t.TempDir())
	refusal(t, err, "not a regular file")
	_, err = Open(filepath.Join(t.TempDir(), "absent"))
	refusal(t, err, "absent")
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not wrap fs.ErrNotExist", err)
	}
}

func TestVerifyNamesEveryBadItemOnce(t *testing.T) {
	data := bytes.Replace(sample(t), []byte(sharedLayer), []byte("A"+sharedLayer[1:]), 1)
	b := open(t, save(t, data))
	arm, newer := kubeadm, pause
	arm.Arch, newer.Name = "arm64", "registry.k8s.io/pause:3.11"

	problems := refusal(t, b.Verify(t.Context(), slices.Concat(sampleItems, sampleItems, []Item{arm, newer})),
		"damaged", "missing; it holds kubeadm v1.34.3 (amd64)", "missing; it holds registry.k8s.io/pause:3.10.1")
	var named []Item
	for _, p := range problems {
		named = append(named, p.Item)
	}
	if !slices.Equal(named, []Item{pause, busybox, arm, newer}) {
		t.Errorf("named %v", named)
	}
	if err := b.Verify(t.Context(), []Item{kubeadm, chart}); err != nil {
		t.Errorf("the sound items were refused: %v", err)
	}
	_, err := b.File(arm)
	refusal(t, err, "arm64")
	_, err = b.Image(newer)
	refusal(t, err, "pause:3.11")
}

// refusedOrIntact holds for any damage: it is refused, or it changed nothing that is read.
func refusedOrIntact(t *testing.T, path string, data []byte) (refused bool) {
	t.Helper()
	must(0, os.WriteFile(path, data, 0o600))
	b, err := Open(path)
	if err == nil {
		defer b.Close()
		err = b.VerifyAll(t.Context())
	}
	if err != nil {
		refusal(t, err)
		return true
	}
	checkSample(t, b)
	return false
}

func TestFlippedByte(t *testing.T) {
	data, path := sample(t), save(t, nil)
	for _, e := range unpack(data) {
		if e.name == "oci-layout" || e.name == "index.json" {
			continue // for other tools; kk does not read them
		}
		start := bytes.Index(data, []byte(e.content))
		for at := start - blockSize; at < start+len(e.content); at += 13 {
			data[at] ^= 1
			if !refusedOrIntact(t, path, data) && at >= start {
				t.Errorf("byte %d of %s was flipped unnoticed", at-start, e.name)
			}
			data[at] ^= 1
		}
	}
}

func TestTruncation(t *testing.T) {
	data, path := sample(t), save(t, nil)
	end := len(bytes.TrimRight(data, "\x00"))
	for size := 0; size < len(data); size += 64 {
		if refused := refusedOrIntact(t, path, data[:size]); refused != (size < end) {
			t.Errorf("cut at %d of %d: refused is %t", size, end, refused)
		}
	}
	for _, size := range []int{end - 1, end/blockSize*blockSize - blockSize} {
		refusal(t, open(t, save(t, data[:size])).Verify(t.Context(), sampleItems), "cut off", pause.Name)
	}
}

func TestReadingNoticesWrongLengths(t *testing.T) {
	size := `"size": 31,`
	for want, to := range map[string]string{"longer": `"size": 5,`, "shorter": `"size": 500,`} {
		_, err := read(open(t, save(t, edited(t, size, to))), chart)
		refusal(t, err, want)
	}

	path := save(t, sample(t))
	r, _ := Archive(must(open(t, path).Image(pause)))
	must(0, os.Truncate(path, 0))
	_, err := io.ReadAll(r)
	refusal(t, err, "shorter")
}

func TestHostileIndexTakesBoundedMemory(t *testing.T) {
	list := func(key, value string, n int) string {
		return `{"format":1,"` + key + `":[` + strings.Repeat(value+",", n) + value + `]}`
	}
	for name, text := range map[string]string{
		"too long":          `{"format":1,"x":"` + strings.Repeat("a", maxIndexBytes) + `"}`,
		"too many values":   list("versions", "0", 2<<20),
		"too many releases": list("versions", "{}", maxIndexValues-1),
		"the most it takes": list("files", "{}", maxIndexValues-1),
		"deeply nested":     strings.Repeat("[", 1<<20),
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, withIndex(text))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Open(path)
			runtime.ReadMemStats(&after)
			if refusal(t, err); len(err.Error()) > 1000 {
				t.Errorf("the message has %d bytes", len(err.Error()))
			}
			// This counts garbage too, so the peak is far lower.
			if total := after.TotalAlloc - before.TotalAlloc; total > 256<<20 {
				t.Errorf("allocated %d MiB", total>>20)
			}
		})
	}
}

func FuzzIndex(f *testing.F) {
	entries := unpack(sample(f))
	f.Add(entries[0].content)
	f.Add(`{"format":1,"images":[null]}`)
	path := save(f, nil)
	f.Fuzz(func(t *testing.T, text string) {
		must(0, os.WriteFile(path, withIndex(text, entries[2:]...), 0o600))
		b, err := Open(path)
		if err != nil {
			refusal(t, err)
			return
		}
		defer b.Close()
		if err := b.VerifyAll(t.Context()); err != nil {
			refusal(t, err)
		}
		for item := range b.files {
			if !filepath.IsLocal(item.Name) {
				t.Errorf("accepted the name %q", item.Name)
			}
			if _, err := read(b, item); err != nil {
				refusal(t, err)
			}
		}
		for item := range b.images {
			if err := b.Verify(t.Context(), []Item{item}); err != nil {
				refusal(t, err)
				continue
			}
			r, size := Archive(must(b.Image(item)))
			if n, err := io.Copy(io.Discard, r); n != size || err != nil {
				t.Errorf("promised %d bytes, gave %d, %v", size, n, err)
			}
		}
	})
}

func FuzzScan(f *testing.F) {
	f.Add(sample(f))
	f.Add(gzipped(pack(entry{"kube/x", "x"})))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, _ := scan(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		for blob, offset := range v.offsets {
			if offset < 0 || blob.Size < 0 || blob.Size > int64(len(data))-offset {
				t.Errorf("%v at %d lies outside %d bytes", blob, offset, len(data))
			}
		}
	})
}
