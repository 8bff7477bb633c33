package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kubekeel/kubekeel/runtime"
)

// Snapshot is what one look at the cluster found. It serves a module's
// decisions and its [Apply] actions alike, since each start of kubectl is slow.
type Snapshot []stored

// stored is an object as the API server gave it.
type stored struct {
	Object
	text json.RawMessage
}

func (s *stored) UnmarshalJSON(text []byte) error {
	s.text = slices.Clone(text)
	return json.Unmarshal(text, &s.Object)
}

// Look is [List] for a Snapshot.
func (a API) Look(ctx context.Context, h *runtime.Host, args ...string) (Snapshot, error) {
	return List[stored](ctx, a, h, append(args, "--show-managed-fields")...)
}

// Items decodes the objects of these kinds, or all.
func Items[T any](s Snapshot, kinds ...string) ([]T, error) {
	var items []T
	for _, o := range s {
		if kinds != nil && !slices.Contains(kinds, o.Kind) {
			continue
		}
		var item T
		if err := json.Unmarshal(o.text, &item); err != nil {
			return nil, fmt.Errorf("reading %s: %w", o.Object, err)
		}
		items = append(items, item)
	}
	return items, nil
}
