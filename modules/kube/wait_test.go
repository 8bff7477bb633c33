package kube

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/test/expect"
)

// ticking is a server whose one watch sends an event when it is told to.
type ticking struct{ watches chan io.Writer }

func (s ticking) Carry(ctx context.Context, _ Request) (io.ReadCloser, error) {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _ = w.Close() })
	s.watches <- w
	return r, nil
}

func TestAWaitLooksWhenSomethingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := ticking{make(chan io.Writer, 100)}
		var done atomic.Bool
		var looks int
		wait := Wait{API: API{On: func(*runtime.Host) Client { return Client{server} }}, On: []Ref{Nodes}, Until: func(context.Context, Client) error {
			if looks++; !done.Load() {
				return errors.New("not yet")
			}
			return nil
		}}
		const quiet = 7 * time.Second
		go func() {
			time.Sleep(quiet)
			done.Store(true)
			_, _ = (<-server.watches).Write([]byte("{}"))
		}()
		start := time.Now()
		expect.NoError(t, action.Do(t.Context(), nil, wait))
		expect.Equal(t, time.Since(start), quiet)
		expect.Equal(t, looks, 3)

		done.Store(false)
		wait.Timeout = time.Minute
		expect.Error(t, action.Do(t.Context(), nil, wait), "last seen: not yet")
	})
}
