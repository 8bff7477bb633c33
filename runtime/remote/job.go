package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
)

const (
	stdoutStream = iota
	stderrStream
)

const (
	verbRun  = "run"  // a user's command
	verbCall = "call" // functions of the embedded scripts
	verbLock = "lock" // the same, with the lock file open
)

// Stdin travels in chunks that the host stores in slots until the command has
// read them. Together they exceed sshd's 2 MiB window, so they never limit it.
const (
	chunkSize = 512 << 10
	slots     = 8
)

// longScript is the size above which a process to read a script costs less than sh, which reads a byte at a time.
const longScript = 4 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

type request struct {
	verb, text     string
	asUser         bool
	stdin          io.Reader
	stdout, stderr io.Writer
}

// A job is a request in flight.
type job struct {
	sinks  [2]io.Writer
	muted  atomic.Bool
	cancel context.CancelCauseFunc

	code   int
	exited chan struct{} // stdout is complete and code is set
	ready  chan struct{} // stderr is complete and the shell is idle
	freed  chan struct{}
}

func (j *job) write(stream int, p []byte) {
	if j.muted.Load() {
		return
	}
	if _, err := j.sinks[stream].Write(p); err != nil {
		j.muted.Store(true)
		j.cancel(fmt.Errorf("write the command's output: %w", err))
	}
}

func (j *job) mark(stream int, word, arg string) {
	switch {
	case word == "free":
		j.freed <- struct{}{}
	case word == "ready":
		close(j.ready)
	case word == "end" && stream == stdoutStream:
		j.code, _ = strconv.Atoi(arg)
		close(j.exited)
	}
}

// do runs req to its end, also after ctx has ended: the shell is then idle
// again, unless the error is ErrLost.
func (s *shell) do(ctx context.Context, req request) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	j := &job{
		sinks: [2]io.Writer{req.stdout, req.stderr}, cancel: cancel,
		exited: make(chan struct{}), ready: make(chan struct{}), freed: make(chan struct{}, slots),
	}
	s.job.Store(j)
	how := "root"
	if req.asUser {
		how = "user"
	}
	if req.stdin != nil {
		how += "+stdin"
	}
	if len(req.text) > longScript {
		s.send(fmt.Sprintf("script %d\n", len(req.text)+1), []byte(req.text+"\n"+req.verb+" "+how+"\n"))
	} else {
		s.send(req.verb + " " + how + " " + oneLine(req.text) + "\n")
	}

	fed := req.stdin == nil || s.feed(ctx, j, req.stdin)
	if fed && req.stdin != nil {
		s.send("eof\n")
	}
	select {
	case <-j.exited:
	case <-s.gone:
	case <-ctx.Done():
		s.send("stop\n")
	}
	if !fed {
		// After the stop, so that no command takes cut-off input for the whole.
		s.send("eof\n")
	}
	if !s.await(j.exited) || !s.await(j.ready) {
		if s.reason != "" {
			return -1, fmt.Errorf("%w: %s", ErrLost, s.reason)
		}
		return -1, ErrLost
	}
	if req.verb == verbRun {
		s.send("done\n")
	}
	return j.code, context.Cause(ctx)
}

func (s *shell) await(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-s.gone:
		return isClosed(event)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// feed sends r as the job's stdin and reports whether it sent all of it.
func (s *shell) feed(ctx context.Context, j *job, r io.Reader) bool {
	type filled struct {
		n   int
		err error
	}
	buf := chunks.Get().(*[chunkSize]byte)
	next := make(chan filled, 1)
	for i := 0; ; i++ {
		// Apart, because a Read may block for ever. It then keeps buf.
		go func() {
			n, err := fill(r, buf[:])
			next <- filled{n, err}
		}()
		got, ok := receive(ctx, s, j, next)
		if !ok {
			return false
		}
		if got.err != nil && !errors.Is(got.err, io.EOF) {
			j.cancel(fmt.Errorf("read the input: %w", got.err))
			return false
		}
		if got.n > 0 {
			if i >= slots {
				if _, ok := receive(ctx, s, j, j.freed); !ok {
					return false
				}
			}
			s.send(fmt.Sprintf("data %d %d\n", i%slots, got.n), buf[:got.n])
		}
		if got.err != nil {
			chunks.Put(buf)
			return true
		}
	}
}

// receive waits for c as long as the job runs.
func receive[T any](ctx context.Context, s *shell, j *job, c <-chan T) (v T, ok bool) {
	select {
	case v = <-c:
		return v, true
	case <-ctx.Done():
	case <-j.exited:
	case <-s.gone:
	}
	return v, false
}

// fill is io.ReadFull, except that it tells the end of r from a reader's own
// io.ErrUnexpectedEOF.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	return n, err
}
