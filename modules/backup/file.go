// Package backup saves etcd's data with the cluster's keys in one file, and
// brings a cluster back from it. docs/upgrades-and-recovery.md describes the format.
package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

const (
	format       = 1
	indexName    = "backup.json"
	snapshotName = "snapshot.db"
	// maxSmall bounds what is read into memory.
	maxSmall = 1 << 20
)

// Index is the first entry of a backup.
type Index struct {
	Format       int               `json:"format"`
	Cluster      string            `json:"cluster"`
	Created      time.Time         `json:"created"`
	Versions     artifact.Versions `json:"versions"`
	Hardened     bool              `json:"hardened,omitempty"`
	EtcdType     config.EtcdType   `json:"etcdType"`
	Revision     int64             `json:"revision"`
	Endpoint     string            `json:"endpoint"`
	DNSDomain    string            `json:"dnsDomain"`
	Pods         string            `json:"pods"`
	Services     string            `json:"services"`
	Network      string            `json:"network"`
	LocalVolumes bool              `json:"localVolumes,omitempty"`
}

// key is a certificate, a key or the encryption config.
type key struct {
	name string
	data []byte
}

// File is a backup that has been read through and found whole.
type File struct {
	Index
	path string
	keys []key
	size int64
}

func (f *File) key(name string) []byte {
	if i := slices.IndexFunc(f.keys, func(k key) bool { return k.name == name }); i >= 0 {
		return f.keys[i].data
	}
	return nil
}

func pack(w io.Writer, index Index, keys []key, snapshot io.Reader, size int64) error {
	index.Format = format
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
func write(path string, fill func(io.Writer) error) error {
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
	if err := cmp.Or(fill(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	if _, err := read(partial); err != nil {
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
	r, err := open(path)
	if err != nil {
		return refusal.Input("Give -o another name.", "%s exists and is not a backup, so kk will not replace it", path)
	}
	defer r.Close()
	if r.index.Cluster != cluster {
		return refusal.Input("Give -o another name.", "%s is a backup of cluster %q, so kk will not replace it", path, r.index.Cluster)
	}
	return nil
}

// Open reads a backup through, and checks every byte of it.
func Open(path string) (*File, error) {
	f, err := read(path)
	if _, newer := errors.AsType[*refusal.InputError](err); err != nil && !newer {
		return nil, refusal.Input("Give a file that kk etcd backup wrote, or copy it again from where it is kept.", "cannot use the backup %s: %v", path, err)
	}
	return f, err
}

func read(path string) (*File, error) {
	r, err := open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	f := &File{Index: r.index, path: path}
	if f.keys, f.size, err = r.skipToSnapshot(); err != nil {
		return nil, err
	}
	if err := checkSnapshot(r, f.size); err != nil {
		return nil, err
	}
	// gzip's checksum, which covers the keys too, comes last.
	if _, err := io.Copy(io.Discard, r.unzipped); err != nil {
		return nil, err
	}
	for _, place := range places(f.EtcdType) {
		if len(f.key(place.name)) == 0 {
			return nil, fmt.Errorf("it lacks %s", place.name)
		}
	}
	return f, nil
}

// checkSnapshot compares the database with the SHA-256 that etcd appends to it.
func checkSnapshot(r io.Reader, size int64) error {
	if size <= sha256.Size {
		return errors.New("its snapshot is empty")
	}
	sum, stated := sha256.New(), make([]byte, sha256.Size)
	if _, err := io.CopyN(sum, r, size-sha256.Size); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, stated); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), stated) {
		return errors.New("its snapshot does not match the checksum that etcd gave it")
	}
	return nil
}

// snapshot opens the snapshot for one more reading.
func (f *File) snapshot() (io.ReadCloser, error) {
	r, err := open(f.path)
	if err != nil {
		return nil, err
	}
	if _, size, err := r.skipToSnapshot(); err != nil || size != f.size || !r.index.Created.Equal(f.Created) {
		return nil, errors.Join(fmt.Errorf("%s changed during the run", f.path), err, r.Close())
	}
	return r, nil
}

// reader is an open backup whose index has been read.
type reader struct {
	*tar.Reader
	io.Closer
	unzipped io.Reader
	index    Index
}

var errNotBackup = errors.New("it is not a backup of kk's")

func open(path string) (*reader, error) {
	// Opening a named pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &reader{Closer: f}
	if err := r.readIndex(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return r, nil
}

func (r *reader) readIndex(f *os.File) error {
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return errNotBackup
	}
	r.unzipped, r.Reader = unzipped, tar.NewReader(unzipped)
	if header, err := r.Next(); err != nil || header.Name != indexName {
		return errNotBackup
	}
	text, err := io.ReadAll(io.LimitReader(r, maxSmall))
	if err != nil {
		return err
	}
	// The number comes first, since a later format may change any other field.
	var head struct{ Format int }
	switch err := json.Unmarshal(text, &head); {
	case err != nil, head.Format < 1:
		return errNotBackup
	case head.Format > format:
		return refusal.Input("A newer kk wrote it: use that version or a later one.",
			"the backup %s has format %d, and this kk knows only format %d", f.Name(), head.Format, format)
	}
	return json.Unmarshal(text, &r.index)
}

func (r *reader) skipToSnapshot() (keys []key, size int64, err error) {
	for {
		header, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, 0, errors.New("it holds no snapshot")
		case err != nil:
			return nil, 0, err
		case header.Name == snapshotName:
			return keys, header.Size, nil
		case header.Size > maxSmall:
			return nil, 0, fmt.Errorf("%q is too large for a key", header.Name)
		}
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, 0, err
		}
		keys = append(keys, key{header.Name, data})
	}
}
