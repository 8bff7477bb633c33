package step

import (
	"context"

	"github.com/kubekeel/kubekeel/runtime"
)

// Promise notes the digest that a planned copy will give a file. In a dry run
// the promise is never settled, so a later task can see what would follow.
func Promise(ctx context.Context, h *runtime.Host, path, digest string) {
	locked(ctx, func(r *Run) { r.promised[item{h, path}] = digest })
}

// Settle withdraws a promise: from now on the host knows best.
func Settle(ctx context.Context, h *runtime.Host, path string) {
	locked(ctx, func(r *Run) { delete(r.promised, item{h, path}) })
	if t, ok := turnOn(ctx, h); ok {
		t.writing(path)
	}
}

// Promised returns the digest of an open promise.
func Promised(ctx context.Context, h *runtime.Host, path string) (digest string, ok bool) {
	locked(ctx, func(r *Run) { digest, ok = r.promised[item{h, path}] })
	return digest, ok
}

func locked(ctx context.Context, f func(*Run)) {
	if r := From(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		f(r)
	}
}
