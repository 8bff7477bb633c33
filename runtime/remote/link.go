package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubekeel/kubekeel/internal/deadline"
)

const (
	// maxShells leaves room for SFTP within sshd's default of ten sessions.
	maxShells = 8
	// stopGrace is how long a host gets to confirm that a command has ended.
	stopGrace = 3 * time.Second
	// exitFormat is the status of check_format in sh/record.sh.
	exitFormat = 90
)

// A transport starts processes on a host: over SSH, or on this machine.
type transport interface {
	start() (process, error)
	startSFTP() (process, error)
	DialContext(ctx context.Context, network, addr string) (net.Conn, error)
	// lost returns why the transport has ended, or nil.
	lost() error
	Close() error
}

// A link is one connection with its shells. They live and end together, so
// that the lock and the temporary files have a single lifetime.
type link struct {
	transport
	target Target
	id     string
	stage  string
	idle   chan *shell
	files  uploader

	// With a password, shells start one by one: it may have changed since the first.
	askedPassword bool
	elevating     sync.Mutex

	ctx context.Context // ends with the link
	end context.CancelFunc

	mu      sync.Mutex
	shells  []*shell
	started int // shells, with those still starting
	users   int // requests that hold or await a shell
	limit   int
	holder  string // set once the host is locked
}

func newLink(ctx context.Context, tr transport, t Target) (*link, error) {
	l := &link{transport: tr, target: t, id: "kubekeel-" + rand.Text()[:12], idle: make(chan *shell, maxShells), started: 1, limit: maxShells}
	l.ctx, l.end = context.WithCancel(context.Background())
	s, err := l.addShell(ctx, 1)
	if err != nil {
		l.drop()
		return nil, err
	}
	l.stage, l.askedPassword = s.stage, s.askedPassword
	l.idle <- s
	return l, nil
}

func (l *link) addShell(ctx context.Context, n int) (*shell, error) {
	ctx, cancel := withTimeout(ctx, l.target.Timeout)
	defer cancel()
	proc, err := await(ctx, l.start)
	if err != nil {
		return nil, &ConnectError{Err: fmt.Errorf("logged in, but cannot open a session: %w", err), remedy: "Check MaxSessions in the host's sshd_config."}
	}
	s, err := startShell(ctx, proc, fmt.Sprintf("%s.%d", l.id, n), l.target)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	l.shells = append(l.shells, s)
	l.mu.Unlock()
	go func() {
		s.beat(min(l.target.Timeout/4, 10*time.Second))
		l.end()
	}()
	return s, nil
}

// acquire returns the first shell to be idle, and starts another if all are busy.
func (l *link) acquire(ctx context.Context) (*shell, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	if l.users++; l.users > l.started && l.started < l.limit {
		l.started++
		go l.grow(l.started)
	}
	l.mu.Unlock()
	select {
	case s := <-l.idle:
		return s, nil
	case <-ctx.Done():
		l.release(nil)
		return nil, ctx.Err()
	case <-l.ctx.Done():
		return nil, l.lostError()
	}
}

func (l *link) grow(n int) {
	if l.askedPassword {
		l.elevating.Lock()
		defer l.elevating.Unlock()
	}
	l.mu.Lock()
	limit := l.limit
	l.mu.Unlock()
	if limit == 0 {
		return
	}
	s, err := l.addShell(l.ctx, n)
	if err == nil {
		l.idle <- s
		return
	}
	// sshd allows no more; the shells that exist take turns.
	l.mu.Lock()
	l.limit = 0
	l.mu.Unlock()
}

func (l *link) release(s *shell) {
	l.mu.Lock()
	l.users--
	l.mu.Unlock()
	if s != nil {
		l.idle <- s
	}
}

// do runs req on a shell. Once ctx has ended it waits only stopGrace more.
func (l *link) do(ctx context.Context, req request) (int, error) {
	s, err := l.acquire(ctx)
	if err != nil {
		return -1, err
	}
	stdout := &gate{w: req.stdout}
	defer stdout.shut.Store(true)
	req.stdout = stdout

	patience, cancel := linger(ctx, deadline.Of(ctx, stopGrace))
	defer cancel()
	code, err := await(patience, func() (int, error) {
		defer l.release(s)
		if err := l.share(ctx, s); err != nil {
			return -1, err
		}
		return s.do(ctx, req)
	})
	if errors.Is(err, ErrLost) {
		if l.lost() != nil {
			err = l.lostError()
		}
		l.drop()
	}
	if err != nil {
		code = -1
		if ctx.Err() != nil {
			err = ctx.Err()
		}
	}
	return code, err
}

// call runs functions of the embedded scripts and returns what they print.
func (l *link) call(ctx context.Context, script string) (string, error) {
	return callWith(ctx, l.do, verbCall, script)
}

func callWith(ctx context.Context, do func(context.Context, request) (int, error), verb, script string) (string, error) {
	stdout, stderr := &clip{limit: math.MaxInt}, &clip{limit: stderrHead}
	code, err := do(ctx, request{verb: verb, text: script, stdout: stdout, stderr: stderr})
	switch {
	case err != nil:
		return "", err
	case code == exitFormat:
		return "", formatError{stderr.String()}
	case code != 0:
		return "", failure(code, stderr.String())
	}
	return stdout.String(), nil
}

func failure(code int, stderr string) error {
	if said := strings.TrimSpace(stderr); said != "" {
		return errors.New(strings.ReplaceAll(said, "\n", "; "))
	}
	return fmt.Errorf("exit status %d", code)
}

// lock takes the host's lock.
func (l *link) lock(ctx context.Context, holder string) error {
	s, err := l.acquire(ctx)
	if err != nil {
		return err
	}
	_, err = await(ctx, func() (struct{}, error) {
		defer l.release(s)
		err := l.lockShell(ctx, s, holder)
		if err == nil {
			l.mu.Lock()
			l.holder = holder
			l.mu.Unlock()
		}
		return struct{}{}, err
	})
	return err
}

// share makes s hold the lock too, if the link has it.
func (l *link) share(ctx context.Context, s *shell) error {
	l.mu.Lock()
	holder := l.holder
	l.mu.Unlock()
	if holder == "" || s.locked {
		return nil
	}
	return l.lockShell(ctx, s, holder)
}

func (l *link) lockShell(ctx context.Context, s *shell, holder string) error {
	out, err := callWith(ctx, s.do, verbLock, Quote("lock", l.id, holder))
	if err != nil {
		return fmt.Errorf("lock the host: %w", err)
	}
	if other, held := strings.CutPrefix(out, "held by "); held {
		return &LockedError{Holder: other}
	}
	s.locked = true
	return nil
}

func (l *link) alive() bool { return l.ctx.Err() == nil && l.lost() == nil }

func (l *link) lostError() error {
	if cause := l.lost(); cause != nil && !errors.Is(cause, io.EOF) && !errors.Is(cause, net.ErrClosed) {
		return fmt.Errorf("%w: %w", ErrLost, cause)
	}
	return ErrLost
}

// drop ends the link at once; the host cleans up when it notices.
func (l *link) drop() {
	l.end()
	l.Close()
}

// shutDown ends the link once the host has cleaned up and released the lock.
func (l *link) shutDown() {
	defer l.drop()
	l.mu.Lock()
	l.limit = 0
	shells := slices.Clone(l.shells)
	l.mu.Unlock()
	idle := l.takeIdle()
	for _, s := range shells {
		if slices.Contains(idle, s) {
			go s.send("bye\n")
		} else {
			go s.hangUp()
		}
	}
	deadline := time.After(stopGrace)
	for _, s := range shells {
		select {
		case <-s.gone:
		case <-deadline:
			return
		}
	}
}

func (l *link) takeIdle() (idle []*shell) {
	for {
		select {
		case s := <-l.idle:
			idle = append(idle, s)
		default:
			return idle
		}
	}
}
