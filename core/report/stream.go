package report

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/kubekeel/kubekeel/runtime/secret"
)

// Sink shows events. A [Stream] hands it one at a time.
type Sink func(Event)

// Stream takes events from any goroutine, removes secrets from them and hands
// them to its sinks. A nil Stream drops them.
type Stream struct {
	mu      sync.Mutex
	secrets *secret.Mask
	sinks   []Sink
}

// NewStream returns a Stream that hides what secrets holds.
func NewStream(secrets *secret.Mask, sinks ...Sink) *Stream {
	return &Stream{secrets: secrets, sinks: sinks}
}

// Emit sends an event to every sink.
func (s *Stream) Emit(e Event) {
	if s == nil {
		return
	}
	e = e.redacted(s.secrets.Redact)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sink := range s.sinks {
		sink(e)
	}
}

type origin struct {
	stream *Stream
	step   Step
}

type originKey struct{}

// At returns a context in which [Infof] and its relatives report for step.
func (s *Stream) At(ctx context.Context, step Step) context.Context {
	return context.WithValue(ctx, originKey{}, origin{s, step})
}

func originOf(ctx context.Context) origin {
	o, _ := ctx.Value(originKey{}).(origin)
	return o
}

func notify(ctx context.Context, level Level, text string) {
	o := originOf(ctx)
	o.stream.Emit(Notice{Step: o.step, Level: level, Text: text})
}

// Debugf writes to the log file on behalf of the running task.
func Debugf(ctx context.Context, format string, args ...any) {
	notify(ctx, Debug, fmt.Sprintf(format, args...))
}

// Infof tells the operator something on behalf of the running task.
func Infof(ctx context.Context, format string, args ...any) {
	notify(ctx, Info, fmt.Sprintf(format, args...))
}

// Warnf warns the operator on behalf of the running task.
func Warnf(ctx context.Context, format string, args ...any) {
	notify(ctx, Warning, fmt.Sprintf(format, args...))
}

// Waiting says what the running task is waiting for.
func Waiting(ctx context.Context, what string) {
	o := originOf(ctx)
	o.stream.Emit(Progress{Step: o.step, Waiting: what})
}

// Transfer returns a reader that reports, as progress of the running task, how
// many of size bytes have been read from r.
func Transfer(ctx context.Context, r io.Reader, size int64) io.Reader {
	o := originOf(ctx)
	o.stream.Emit(Progress{Step: o.step, Total: size})
	return &meter{origin: o, r: r, left: size}
}

const meterStep = 256 << 10

type meter struct {
	origin
	r            io.Reader
	left, unsaid int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.left -= int64(n)
	m.unsaid += int64(n)
	if m.unsaid >= meterStep || (m.unsaid > 0 && m.left <= 0) {
		m.stream.Emit(Progress{Step: m.step, Sent: m.unsaid})
		m.unsaid = 0
	}
	return n, err
}
