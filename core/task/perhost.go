package task

import (
	"sync"

	"github.com/kubekeel/kubekeel/runtime"
)

// PerHost hands a typed value for each host from one task to later ones. The
// zero PerHost is ready, and safe for concurrent use.
type PerHost[T any] struct {
	mu     sync.Mutex
	values map[*runtime.Host]T
}

// Set stores the value for a host.
func (p *PerHost[T]) Set(h *runtime.Host, value T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.values == nil {
		p.values = map[*runtime.Host]T{}
	}
	p.values[h] = value
}

// Get returns the value for a host, or the zero value.
func (p *PerHost[T]) Get(h *runtime.Host) T {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.values[h]
}
