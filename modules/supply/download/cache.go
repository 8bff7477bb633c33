// Package download fetches files over HTTP into a cache that runs share. A
// download resumes where it was cut off, also in a later run.
package download

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const transfersAtOnce = 6

// Cache is a folder of downloads, each named by its SHA-256. It is safe for
// concurrent use, by several processes too.
type Cache struct {
	Dir    string
	Client *http.Client
	// Command, if set, downloads in place of Client. It is a shell command whose
	// first %s is the file to write and whose second is the URL.
	Command  string
	Progress Progress
	Retry    Retry

	once  sync.Once
	slots chan struct{}
}

// Request is one thing to download.
type Request struct {
	URL string
	// SHA256 is in hex. Without it nothing is known to be current, so the file
	// is always downloaded.
	SHA256 string
	// Name labels the progress bar. Without one there is none.
	Name string
	// Client, if set, is used whatever the Cache's Client and Command.
	Client *http.Client
}

// File is a download in the cache.
type File struct{ Path, SHA256 string }

// MismatchError says that a download is not the file that was asked for.
type MismatchError struct{ Got, Want string }

func (e *MismatchError) Error() string {
	return fmt.Sprintf("its SHA-256 is %s, not %s", e.Got, e.Want)
}

// Get returns the file from the cache, after downloading it if need be.
func (c *Cache) Get(ctx context.Context, r Request) (File, error) {
	key := r.SHA256
	if key == "" {
		key = fmt.Sprintf("url-%x", sha256.Sum256([]byte(r.URL)))
	}
	partial := filepath.Join(c.Dir, "partial", key)
	for _, dir := range []string{"partial", "sha256"} {
		if err := os.MkdirAll(filepath.Join(c.Dir, dir), 0o700); err != nil {
			return File{}, err
		}
	}
	lock := flock.New(partial + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return File{}, err
	}
	defer lock.Close()

	if r.SHA256 != "" {
		// A disk can spoil a file, so the name alone proves nothing.
		if sum, err := HashFile(c.file(key).Path); err == nil && sum == key {
			return c.file(key), nil
		}
	}
	sum, err := c.download(ctx, r, partial)
	if err != nil {
		if host := HostOf(err); host != "" && host != hostIn(r.URL) {
			return File{}, fmt.Errorf("%s leads to %s: %w", Public(r.URL), host, err)
		}
		return File{}, fmt.Errorf("%s: %w", Public(r.URL), err)
	}
	return c.file(sum), os.Rename(partial, c.file(sum).Path)
}

// Read returns a small file that may have changed since it was last read.
func (c *Cache) Read(ctx context.Context, address string) ([]byte, error) {
	f, err := c.Get(ctx, Request{URL: address})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(f.Path)
}

func (c *Cache) file(sum string) File {
	return File{Path: filepath.Join(c.Dir, "sha256", sum), SHA256: sum}
}

func (c *Cache) download(ctx context.Context, r Request, path string) (sum string, err error) {
	c.once.Do(func() { c.slots = make(chan struct{}, transfersAtOnce) })
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}

	old, err := os.Stat(path)
	leftOver := err == nil && old.Size() > 0
	if leftOver && r.SHA256 != "" {
		if sum, err = c.fill(ctx, r, path); !is[*MismatchError](err) {
			return sum, err
		}
		// The earlier run's part may be what is wrong, so start over once.
	}
	if err := os.RemoveAll(path); err != nil {
		return "", err
	}
	return c.fill(ctx, r, path)
}

// fill completes the file at path, and removes it if its SHA-256 is wrong.
func (c *Cache) fill(ctx context.Context, r Request, path string) (sum string, err error) {
	bar := c.bar(r.Name)
	defer func() { bar.Done(err) }()
	if c.Command != "" && r.Client == nil {
		err = c.Retry.Do(ctx, func() error { return runCommand(ctx, c.Command, path, r.URL) })
	} else {
		err = c.transfer(ctx, r, path, bar)
	}
	if err == nil {
		sum, err = HashFile(path)
	}
	if err == nil && r.SHA256 != "" && sum != r.SHA256 {
		err = errors.Join(&MismatchError{Got: sum, Want: r.SHA256}, os.Remove(path))
	}
	return sum, err
}

// HashFile returns the SHA-256 of a file, in hex.
func HashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Public returns a URL without the parts that may hold a password or token.
func Public(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "(a malformed URL)"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
