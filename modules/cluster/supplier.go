package cluster

import (
	"context"

	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// Supplier is where programs, charts and images come from.
type Supplier interface {
	// Versions returns what goes with a Kubernetes release, or with the
	// supplier's own choice of one if kubernetes is empty.
	Versions(kubernetes string) (artifact.Versions, error)
	// Releases lists a release or more of each minor through which an upgrade can pass.
	Releases() []config.Version
	// AtHand returns what can be read without downloading, or nil.
	AtHand() *artifact.Bundle
	// Get returns a bundle that holds the items, verified.
	Get(ctx context.Context, v artifact.Versions, items []artifact.Item) (*artifact.Bundle, error)
}

// Offline supplies what its artifacts hold, and has no way to download.
type Offline struct{ *artifact.Bundle }

// AtHand implements [Supplier].
func (o Offline) AtHand() *artifact.Bundle { return o.Bundle }

// Get implements [Supplier].
func (o Offline) Get(ctx context.Context, _ artifact.Versions, items []artifact.Item) (*artifact.Bundle, error) {
	return o.Bundle, o.Verify(ctx, items)
}

// IsOffline reports whether the run has only the artifacts that it was given.
func (s *State) IsOffline() bool {
	_, offline := s.Supplier.(Offline)
	return offline
}
