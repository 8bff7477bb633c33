package cluster

import (
	"context"
	"slices"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// discoverer is a [Supplier] that has to download the add-ons to learn their images.
type discoverer interface {
	Discover(ctx context.Context, v artifact.Versions, arches []string) error
}

func (s *State) discover(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
	d, downloads := s.Supplier.(discoverer)
	if !downloads {
		return action.Plan{}, nil
	}
	var arches []string
	for _, h := range rt.Role(config.RoleKubernetes) {
		if s.Host(h).Seen {
			arches = append(arches, h.Facts.Arch)
		}
	}
	slices.Sort(arches)
	return action.Plan{}, d.Discover(ctx, s.Versions, slices.Compact(arches))
}

// extras lists the images for workloads that go to every node. With a registry,
// those that no add-on runs wait there until a pod asks for them.
func (s *State) extras(arch string) []artifact.Item {
	b := s.Supplier.AtHand()
	if b == nil {
		return nil
	}
	return slices.DeleteFunc(b.Extras(arch), func(item artifact.Item) bool {
		image, err := b.Image(item)
		return s.Pulls() && err == nil && !image.Spec().Addon
	})
}
