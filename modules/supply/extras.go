package supply

import (
	"context"
	"slices"

	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// discoverer is a [Supplier] that has to download the add-ons to learn their images.
type discoverer interface {
	Discover(ctx context.Context, v artifact.Versions, arches []string) error
}

func (s *Stock) discover(ctx context.Context, rt *runtime.Runtime) error {
	if s.want.Mends || (len(s.want.Addons) == 0 && s.want.LoadBalancer.Values.IsZero()) {
		return nil
	}
	s.addons, _ = addonsDigest(&s.want.Cluster) // the add-ons' own check tells of a file that cannot be read
	if s.want.SameNodes() {
		supplied, err := rt.Host(s.want.Live.Via).Conn().Mark(ctx, addonsMark)
		if err != nil || supplied == s.addons {
			s.addons = ""
			return err
		}
	}
	d, downloads := s.supplier.(discoverer)
	if !downloads {
		return nil
	}
	var arches []string
	for _, h := range s.want.HostsWith(config.RoleKubernetes) {
		if found := s.want.Found.Host(h.Name); found.Seen {
			arches = append(arches, found.Facts.Arch)
		}
	}
	slices.Sort(arches)
	return d.Discover(ctx, s.want.Versions, slices.Compact(arches))
}

// extras lists the images for workloads that go to every node. With a registry,
// those that no add-on runs wait there until a pod asks for them.
func (s *Stock) extras(arch string) []artifact.Item {
	b := s.supplier.AtHand()
	if b == nil {
		return nil
	}
	return slices.DeleteFunc(b.Extras(arch), func(item artifact.Item) bool {
		image, err := b.Image(item)
		return s.want.Pulls() && err == nil && !image.Spec().Addon
	})
}
