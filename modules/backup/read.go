package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"filippo.io/age"

	"github.com/kubekeel/kubekeel/modules/control/etcdkind"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Open reads a backup through, and checks every byte of it.
func Open(path string, identities ...age.Identity) (*File, error) {
	f, err := read(path, identities)
	_, isNewer := errors.AsType[*refusal.InputError](err)
	_, isForOthers := errors.AsType[*age.NoIdentityMatchError](err)
	switch {
	case err == nil, isNewer:
		return f, err
	case isForOthers, errors.Is(err, errEncrypted):
		return nil, refusal.Input("Give --identity the secret key of one of its recipients.", "the backup %s is encrypted, and kk has no key that opens it", path)
	}
	return nil, refusal.Input("Give a file that kk etcd backup wrote, or copy it again from where it is kept.", "cannot use the backup %s: %v", path, err)
}

func read(path string, identities []age.Identity) (*File, error) {
	r, err := open(path, identities)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	f := &File{Index: r.index, path: path, identities: identities}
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
	for _, needed := range keyFiles(etcdkind.Of(config.Etcd{Type: f.EtcdType})) {
		if len(f.key(needed.name)) == 0 {
			return nil, fmt.Errorf("it lacks %s", needed.name)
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
	r, err := open(f.path, f.identities)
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

func open(path string, identities []age.Identity) (*reader, error) {
	// Opening a named pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &reader{Closer: f}
	if err := r.readIndex(f, identities); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return r, nil
}

func (r *reader) readIndex(f *os.File, identities []age.Identity) error {
	plain, err := decrypted(f, identities)
	if err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(plain)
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
			"the backup %s has format %d, and this kk knows only formats up to %d", f.Name(), head.Format, format)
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
