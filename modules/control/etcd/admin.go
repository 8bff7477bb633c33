package etcd

import (
	"context"

	"github.com/kubekeel/kubekeel/runtime"
)

// Admin asks and changes etcd, through a host that can reach it. Where that
// cannot be done yet, the error wraps [action.ErrNotYet].
type Admin interface {
	// Members lists them, which takes a quorum.
	Members(ctx context.Context, via *runtime.Host) (Members, error)
	// Probe sets each one's Problem.
	Probe(ctx context.Context, via *runtime.Host, members Members) error
	// Statuses asks via's member or, with all, every member. It needs no quorum for
	// the first, and returns those that answered even with an error.
	Statuses(ctx context.Context, via *runtime.Host, all bool) ([]Status, error)
	// Has looks for a key. Unlike a check of health, it says why it fails.
	Has(ctx context.Context, via *runtime.Host, key string) (bool, error)
	// Save writes a snapshot to a file of via's.
	Save(ctx context.Context, via *runtime.Host, file string) error

	AddLearner(ctx context.Context, via *runtime.Host, name, peerURL string) error
	Promote(ctx context.Context, via *runtime.Host, m Member) error
	Remove(ctx context.Context, via *runtime.Host, m Member) error
}

// Status is what one member says of itself.
type Status struct {
	ID              uint64
	Leader          bool
	Version         string
	Bytes, Revision int64
}
