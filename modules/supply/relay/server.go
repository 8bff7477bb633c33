package relay

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/internal/deadline"
	"github.com/kubekeel/kubekeel/internal/zip"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/remote"
	"github.com/kubekeel/kubekeel/runtime/secret"
)

const user = "kk"

// A server is a registry that runs as a command of kk's, and so ends with kk's connection, however that ends.
type server struct {
	host     *runtime.Host
	program  Blob
	password secret.Value
	// parent is nil for the server that the workstation fills.
	parent *server

	starting sync.Once
	// life ends with the server, and has the reason.
	life context.Context
	end  context.CancelCauseFunc
	up   chan struct{}
	gone sync.WaitGroup
	// hasGzip is known once it is up.
	hasGzip bool

	mu    sync.Mutex
	slots map[string]*slot
}

// slot is a blob's place on a server. Whoever holds the token may fill it.
type slot struct {
	token  chan struct{}
	filled bool
}

func newServer(h *runtime.Host, program Blob, password secret.Value) *server {
	s := &server{host: h, program: program, password: password, up: make(chan struct{}), slots: map[string]*slot{}}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

func (s *server) address() netip.AddrPort { return netip.AddrPortFrom(s.host.InternalAddress, Port) }

// asSource is the environment in which a script gets its blobs from s.
func (s *server) asSource(ctx context.Context) []string {
	return []string{
		fmt.Sprintf("FROM=%s/%d", s.host.InternalAddress, Port),
		"LOGIN=" + base64.StdEncoding.EncodeToString([]byte(user+":"+s.password.Reveal())),
		"KNOCK=" + deadline.Seconds(ctx, 10*time.Second), "PATIENCE=" + deadline.Seconds(ctx, 2*time.Minute),
	}
}

// lend runs use once s has the blobs, and ends it if s dies: a host would go on waiting for the bytes.
func (s *server) lend(parent context.Context, blobs []Blob, use func(context.Context) error) error {
	s.starting.Do(func() { s.gone.Go(func() { s.end(s.serve(parent)) }) })
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := s.stock(ctx, blobs)
	if err == nil {
		err = use(ctx)
	}
	if err != nil && s.life.Err() != nil {
		return context.Cause(s.life)
	}
	return err
}

func (s *server) stock(ctx context.Context, blobs []Blob) error {
	select {
	case <-s.up:
	case <-ctx.Done():
		return ctx.Err()
	}
	var g errgroup.Group
	g.SetLimit(2)
	for _, b := range blobs {
		g.Go(func() error { return s.store(ctx, b) })
	}
	return g.Wait()
}

func (s *server) slot(b Blob) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots[b.SHA256] == nil {
		s.slots[b.SHA256] = &slot{token: make(chan struct{}, 1)}
	}
	return s.slots[b.SHA256]
}

func (s *server) store(ctx context.Context, b Blob) error {
	slot := s.slot(b)
	select {
	case slot.token <- struct{}{}:
		defer func() { <-slot.token }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if slot.filled {
		return nil
	}
	args := []string{"store", b.SHA256, fmt.Sprint(b.Size)}
	var err error
	if s.parent != nil {
		err = s.parent.lend(ctx, []Blob{b}, func(ctx context.Context) error { return run(ctx, s.host, s.parent.asSource(ctx), nil, args...) })
	}
	if s.parent == nil || (err != nil && ctx.Err() == nil) {
		if err != nil {
			report.Debugf(ctx, "%s gets a file from the workstation, and not from %s: %s", s.host.Name, s.parent.host.Name, cause(err))
		}
		err = s.upload(ctx, b, args...)
	}
	slot.filled = err == nil
	return err
}

// upload runs a function of the script with the blob as its stdin.
func (s *server) upload(ctx context.Context, b Blob, args ...string) error {
	r, err := b.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	content := report.Transfer(ctx, r, b.Size)
	if b.IsPacked || !s.hasGzip {
		return run(ctx, s.host, nil, content, args...)
	}
	zipped := zip.Reader(content)
	defer zipped.Close()
	return run(ctx, s.host, []string{"ZIPPED=yes"}, zipped, args...)
}

var errEnded = errors.New("the registry there has ended")

// serve returns when the registry has ended, and says why. It outlives the task that began it.
func (s *server) serve(task context.Context) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(task))
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	tools, err := s.host.Conn().Run(ctx, remote.Command{Script: "command -v gzip"})
	if err != nil {
		return err
	}
	s.hasGzip = tools.ExitCode == 0
	hash, err := bcrypt.GenerateFromPassword([]byte(s.password.Reveal()), bcrypt.MinCost)
	if err != nil {
		return err
	}

	said, w := io.Pipe()
	var g errgroup.Group
	g.Go(func() error {
		defer w.Close()
		cmd := command([]string{"HTPASSWD=" + user + ":" + string(hash)}, nil, "serve", s.address().String(), s.program.SHA256)
		cmd.Stdout = w
		_, err := s.host.Run(ctx, cmd)
		return err
	})
	if err = s.bringUp(ctx, bufio.NewScanner(said)); err != nil {
		cancel()
	}
	_, _ = io.Copy(io.Discard, said)
	ended := g.Wait()
	if _, exited := errors.AsType[*runtime.ExitError](ended); exited || err == nil {
		err = ended
	}
	return cmp.Or(err, errEnded)
}

// bringUp gives the waiting script its program, which so never lies on the host with nothing there to remove it.
func (s *server) bringUp(ctx context.Context, said *bufio.Scanner) error {
	if !said.Scan() {
		return errEnded
	}
	// The script holds a session for as long as it runs.
	second, cancel := context.WithTimeout(ctx, deadline.Of(ctx, 30*time.Second))
	defer cancel()
	if _, err := s.host.Run(second, remote.Command{Script: "true"}); err != nil {
		return errors.New("its sshd allows too few sessions; raise MaxSessions")
	}
	if err := s.store(ctx, s.program); err != nil {
		return err
	}
	if !said.Scan() {
		return errEnded
	}
	report.Infof(ctx, "%s serves programs and images at %s until this run ends", s.host.Name, s.address())
	close(s.up)
	return nil
}

func (s *server) close() {
	s.starting.Do(func() {})
	s.end(errEnded)
	s.gone.Wait()
}
