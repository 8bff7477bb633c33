package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubekeel/kubekeel/modules/refusal"
)

func pack(w io.Writer, index Index, keys []key, snapshot io.Reader, size int64) error {
	if index.Format = plainFormat; slices.ContainsFunc(keys, func(k key) bool { return k.name == originName }) {
		index.Format = format
	}
	text, err := json.MarshalIndent(index, "", " ")
	if err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(zipped)
	add := func(name string, size int64, r io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: index.Created}); err != nil {
			return err
		}
		_, err := io.Copy(archive, r)
		return err
	}
	for _, k := range append([]key{{indexName, append(text, '\n')}}, keys...) {
		if err := add(k.name, int64(len(k.data)), bytes.NewReader(k.data)); err != nil {
			return err
		}
	}
	return cmp.Or(add(snapshotName, size, snapshot), archive.Close(), zipped.Close())
}

// write gives a file its name only once it has been read back.
func write(o Output, fill func(io.Writer) error) error {
	path := o.Path
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// The name is fixed, so that the next run clears away what a killed one left.
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".partial")
	_ = os.Remove(partial)
	f, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	identities, err := encrypt(f, o.Recipients, fill)
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if _, err := read(partial, identities); err != nil {
		return fmt.Errorf("the backup is not sound, and was not kept: %w", err)
	}
	return os.Rename(partial, path)
}

// CheckOutput refuses a path that holds anything but an earlier backup of the cluster.
func CheckOutput(path, cluster string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return refusal.Input("Give -o a path that you can write to.", "%v", err)
	case info.Mode().IsRegular() && info.Size() == 0:
		return nil
	}
	r, err := open(path, nil)
	if errors.Is(err, errEncrypted) {
		return refusal.Input("Give -o another name.", "%s is encrypted, so kk cannot tell what it would replace", path)
	}
	if err != nil {
		return refusal.Input("Give -o another name.", "%s exists and is not a backup, so kk will not replace it", path)
	}
	defer r.Close()
	if r.index.Cluster != cluster {
		return refusal.Input("Give -o another name.", "%s is a backup of cluster %q, so kk will not replace it", path, r.index.Cluster)
	}
	return nil
}
