package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// volume is one artifact file: its index, and where its blobs lie.
type volume struct {
	index index
	// text is the index as stored, which is what signature signs.
	text, signature []byte
	offsets         map[Blob]int64
	// broken says why the scan ended early. What came before is still usable,
	// and Verify names exactly the items that were lost.
	broken string
}

// scan reads the index and the tar headers, and seeks over everything else.
func scan(r *io.SectionReader) (volume, *Error) {
	tr := tar.NewReader(r)
	header, err := tr.Next()
	if err != nil || header.Name != indexName {
		return volume{}, foreign(r)
	}
	v, bad := readIndex(tr, header.Size)
	if bad != nil {
		return volume{}, bad
	}

	for range maxEntries {
		header, err := tr.Next()
		at, _ := r.Seek(0, io.SeekCurrent) // a SectionReader always knows
		switch {
		case errors.Is(err, io.EOF) && endsInZeros(r):
			return v, nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), err == nil && header.Size > r.Size()-at:
			v.broken = fmt.Sprintf("is cut off after %d bytes", r.Size())
			return v, nil
		case err != nil:
			v.broken = fmt.Sprintf("is unreadable from byte %d (%v)", at, err)
			return v, nil
		}
		sum, isBlob := strings.CutPrefix(header.Name, blobPrefix)
		switch digest := digestPrefix + sum; {
		case header.Typeflag != tar.TypeReg:
		case isBlob && digestPattern.MatchString(digest):
			v.offsets[Blob{digest, header.Size}] = at
		case header.Name == sbomName && v.index.SBOM != Blob{}:
			v.offsets[Blob{v.index.SBOM.Digest, header.Size}] = at
		case header.Name == signatureName:
			v.signature, _ = io.ReadAll(io.LimitReader(tr, maxSignature)) // a short one fails its check
		}
	}
	return volume{}, damaged("it is too large", fmt.Errorf("it has %d entries or more", maxEntries))
}

// endsInZeros tells a tar's end from a cut between two entries, which archive/tar accepts.
func endsInZeros(r *io.SectionReader) bool {
	var end [2 * blockSize]byte
	_, err := r.ReadAt(end[:], r.Size()-int64(len(end)))
	return err == nil && end == [len(end)]byte{}
}

// readIndex reads the current entry, and the checksum that follows it.
func readIndex(tr *tar.Reader, size int64) (volume, *Error) {
	if size > maxIndexBytes {
		return volume{}, damaged("its index is invalid", fmt.Errorf("it is over the limit of %d MiB", maxIndexBytes>>20))
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(tr, data); err != nil {
		return volume{}, damaged("its index is cut off", err)
	}
	if bad := checkFormat(data); bad != nil {
		return volume{}, bad
	}

	want := checksumLine(data)
	got := make([]byte, len(want))
	_, err := tr.Next()
	if err == nil {
		_, err = io.ReadFull(tr, got)
	}
	if err == nil && !bytes.Equal(got, want) {
		err = errors.New("the SHA-256 differs")
	}
	if err != nil {
		return volume{}, damaged("its index cannot be matched with "+checksumName, err)
	}

	x, err := parseIndex(data)
	if err != nil {
		return volume{}, damaged("its index is invalid", err)
	}
	return volume{index: x, text: data, offsets: map[Blob]int64{}}, nil
}

// checksumLine is what `sha256sum -c` reads.
func checksumLine(index []byte) []byte {
	return fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(index), indexName)
}

var kubeKeyFolders = []string{
	"cni", "containerd", "crictl", "docker", "etcd", "helm", "images", "kube", "registry", "repository", "runc",
}

// foreign says what a file that does not begin with an index is instead.
func foreign(r *io.SectionReader) *Error {
	var first string
	if zr, err := gzip.NewReader(io.NewSectionReader(r, 0, r.Size())); err == nil {
		tr := tar.NewReader(io.LimitReader(zr, 1<<20))
		for first == "" || first == "." {
			header, err := tr.Next()
			if err != nil {
				break
			}
			first, _, _ = strings.Cut(path.Clean(header.Name), "/")
		}
	}
	switch {
	case first == indexName:
		return &Error{Cause: "it is compressed, and kk reads artifacts in place", Remedy: "Run gunzip on it, then give the .tar file."}
	case slices.Contains(kubeKeyFolders, first):
		return &Error{
			Cause:  "it is a KubeKey artifact, which has no index or checksums",
			Remedy: "Export again from the same Manifest: kk artifact export -m MANIFEST -o FILE.",
		}
	}
	return &Error{
		Cause:  "it is not a KubeKeel artifact, which is a tar that begins with " + indexName,
		Remedy: "Check the path; if it is right, copy the artifact again from where it was made.",
	}
}
