package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/kubekeel/kubekeel/internal/deadline"
)

const (
	// smallFile is the size up to which a file is staged in the host's memory.
	smallFile = 256 << 10
	// onePacket is what SFTP writes at one go, so that a file of the right size has no gaps.
	onePacket = 32 << 10
)

var errEarly = errors.New("the content has not arrived")

// File describes a file to install.
type File struct {
	Path   string
	Mode   fs.FileMode
	Owner  string // "user[:group]"; "" is root
	Size   int64
	SHA256 string // in hex; trusted if given, else computed
	// Scope names the set that Uninstall removes together. With a Scope, a file
	// that was there before is kept, to be put back.
	Scope string
	// Secret is noted in the record, so that no later diff shows what the file held.
	Secret bool
}

// Put installs the f.Size bytes of r at f.Path and records them. Missing
// parents are made with mode 0755. The path holds the old file or the new one
// at all times; a symbolic link there is replaced.
func (c *Conn) Put(ctx context.Context, f File, r io.Reader) error {
	return c.put(ctx, f, func(u *upload) error {
		u.source = &source{ctx: ctx, r: r, size: f.Size}
		if f.SHA256 == "" {
			u.source.hash = sha256.New()
		}
		if f.Size <= smallFile {
			return u.small(ctx)
		}
		return u.large(ctx, u.source)
	})
}

// PutWith is Put for bytes that the host gets by itself. fill must write
// them to the path that it is given there, and check them against f.SHA256.
func (c *Conn) PutWith(ctx context.Context, f File, fill func(path string) error) error {
	if f.SHA256 == "" {
		return fmt.Errorf("the digest of %s is missing", f.Path)
	}
	return c.put(ctx, f, func(u *upload) error { return u.reserved(ctx, fill) })
}

func (c *Conn) put(ctx context.Context, f File, send func(*upload) error) error {
	f, err := checked(f)
	if err != nil {
		return err
	}
	c.record.RLock()
	defer c.record.RUnlock()
	l, err := c.connected(ctx)
	if err != nil {
		return err
	}
	switch err = send(&upload{File: f, link: l, pace: &c.dialer.pace, temp: path.Join(path.Dir(f.Path), tempName())}); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case !l.alive():
		err = l.lostError()
	}
	return fmt.Errorf("write %s: %w", f.Path, err)
}

func tempName() string { return ".kubekeel-" + rand.Text()[:12] + ".tmp" }

// checked returns f with a clean path.
func checked(f File) (_ File, err error) {
	f.Path, err = cleanPath(f.Path)
	return f, cmp.Or(err, checkLine("scope", f.Scope), checkLine("owner", f.Owner), checkContent(f))
}

func checkContent(f File) error {
	if sum, err := hex.DecodeString(f.SHA256); err != nil || (len(sum) != 0 && len(sum) != sha256.Size) {
		return fmt.Errorf("the digest %q of %s is not 64 hexadecimal digits", f.SHA256, f.Path)
	}
	if f.Size < 0 {
		return fmt.Errorf("the size of %s is negative", f.Path)
	}
	return nil
}

// An upload is one Put. It stays on one link, which owns its temporary files.
type upload struct {
	File
	link   *link
	pace   *pace
	temp   string
	source *source
}

// small writes to a staging file that is already open, and installs that.
func (u *upload) small(ctx context.Context) error {
	content, err := await(ctx, func() ([]byte, error) { return io.ReadAll(u.source) })
	if err != nil {
		return err
	}
	staged, err := await(ctx, u.link.stagingFile)
	if err != nil {
		return u.large(ctx, bytes.NewReader(content))
	}
	write := sync.OnceValues(func() (struct{}, error) { return struct{}{}, staged.fill(content) })
	err = errEarly
	if len(content) <= onePacket {
		// The call travels with the write, which saves a round trip unless it overtakes it.
		go write() //nolint:errcheck // the result is read below
		err = u.commit(ctx, "put_small", staged.path)
	}
	_, writeErr := await(ctx, write)
	if errors.Is(err, errEarly) && writeErr == nil {
		err = u.commit(ctx, "put_small", staged.path)
	}
	if err == nil && writeErr == nil {
		u.link.files.reuse(staged)
		return nil
	}
	go staged.Close()
	if errors.Is(err, errEarly) {
		return u.large(ctx, bytes.NewReader(content))
	}
	return err
}

func (u *upload) large(ctx context.Context, r io.Reader) error {
	u.link.startUploader()
	return u.reserved(ctx, func(staged string) error { return u.stage(ctx, staged, r) })
}

// reserved installs what fill writes to a file on the host's disk.
func (u *upload) reserved(ctx context.Context, fill func(staged string) error) error {
	l := u.link
	staged, err := l.call(ctx, Quote("reserve", u.Path, u.temp))
	if err == nil {
		err = fill(staged)
	}
	if err == nil {
		return u.commit(ctx, "put_large", staged)
	}
	// If this fails too, the shell cleans up as it ends.
	late, cancel := linger(ctx, deadline.Of(ctx, stopGrace))
	defer cancel()
	_, _ = l.call(late, Quote("abandon", u.Path, u.temp))
	return err
}

func (u *upload) stage(ctx context.Context, staged string, r io.Reader) error {
	head := u.pace.watch(r)
	defer head.release()
	_, err := await(ctx, func() (struct{}, error) { return struct{}{}, u.link.stageLarge(staged, head) })
	if errors.Is(err, errNoSFTP) {
		err = u.pipe(ctx, `dd bs=64K status=none of="$1"`, staged, head)
	}
	if err == nil && head.cut.Load() {
		err = u.finish(ctx, staged, r)
	}
	return err
}

// pipe sends r through the shell, to a script that writes the staged file.
func (u *upload) pipe(ctx context.Context, script, staged string, r io.Reader) error {
	out, err := u.link.run(ctx, Command{Script: script, Args: []string{staged}, Stdin: r})
	if err == nil && out.ExitCode != 0 {
		return failure(out.ExitCode, string(out.Stderr))
	}
	return err
}

func (u *upload) commit(ctx context.Context, function, staged string) error {
	digest := strings.ToLower(u.SHA256)
	if digest == "" {
		digest = hex.EncodeToString(u.source.hash.Sum(nil))
	}
	var secret string
	if u.Secret {
		secret = "secret"
	}
	said, err := u.link.call(ctx, Quote(function, u.Path, u.temp, staged, octal(u.Mode), u.Owner,
		strconv.FormatInt(u.Size, 10), recordKey(u.Path), digest, u.Scope, secret))
	if said == "early" {
		return errEarly
	}
	return err
}

// A source reads exactly size bytes from r, or fails.
type source struct {
	ctx        context.Context
	r          io.Reader
	size, read int64
	hash       hash.Hash
}

func (s *source) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.r.Read(p)
	s.read += int64(n)
	if s.hash != nil {
		s.hash.Write(p[:n])
	}
	switch {
	case s.read > s.size:
		return 0, fmt.Errorf("the source has more than the expected %d bytes", s.size)
	case errors.Is(err, io.EOF) && s.read < s.size:
		return 0, fmt.Errorf("the source ended after %d of %d bytes", s.read, s.size)
	case errors.Is(err, io.EOF):
		return n, io.EOF
	case err != nil:
		// No bytes, or io.ReadFull could drop the error; wrapped, or it could pass for the end.
		return 0, fmt.Errorf("read the source: %w", err)
	}
	return n, nil
}
