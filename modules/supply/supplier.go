package supply

import (
	"context"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// Supplier is where programs, charts and images come from.
type Supplier interface {
	plan.Catalog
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
