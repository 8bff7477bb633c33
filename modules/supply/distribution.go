package supply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/modules/supply/relay"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// worthRelaying is what a relay must spare the workstation's link before auto chooses it: 9 s at 1 Gbit/s.
const worthRelaying = 1 << 30

// MayRelay reports whether a run for that many hosts could choose a relay, and so should have the registry's program.
func MayRelay(d config.Delivery, hosts int) bool {
	const fewest = 4
	return d == config.DistributionRelay || (d != config.DistributionDirect && hosts >= fewest)
}

// Distribute decides how the hosts get those items of a bundle. It starts nothing.
func (s *Stock) Distribute(ctx context.Context, b *artifact.Bundle, hosts []*runtime.Host, lacks func(*runtime.Host) []artifact.Item) {
	if !MayRelay(s.want.Distribution, len(hosts)) {
		return
	}
	var receivers []*runtime.Host
	var spared int64
	isSent := map[string]bool{}
	for _, h := range hosts {
		blobs := blobsOf(b, lacks(h))
		if len(blobs) > 0 && h.Conn() != nil {
			receivers = append(receivers, h)
		}
		for _, blob := range blobs {
			if isSent[blob.SHA256] {
				spared += blob.Size
			}
			isSent[blob.SHA256] = true
		}
	}
	isAsked := s.want.Distribution == config.DistributionRelay
	if len(receivers) < 2 || !MayRelay(s.want.Distribution, len(receivers)) || (!isAsked && spared < worthRelaying) {
		return
	}
	programs := registryPrograms(ctx, b)
	registry := func(h *runtime.Host) (relay.Blob, bool) {
		program, ok := programs[h.Facts.Arch]
		return program, ok
	}
	if !slices.ContainsFunc(receivers, func(h *runtime.Host) bool { _, ok := registry(h); return ok }) {
		say := report.Infof
		if isAsked {
			say = report.Warnf
		}
		say(ctx, "kk sends each host its programs and images itself, since the artifact lacks the registry that could relay them\n"+
			"  Add, with another -a, one that was exported from a file with distribution: relay.")
		return
	}
	// The control planes are supplied first.
	slices.SortStableFunc(receivers, func(a, b *runtime.Host) int { return turnOf(a) - turnOf(b) })
	s.relay = relay.New(receivers, registry)
}

func turnOf(h *runtime.Host) int {
	if h.Has(config.RoleControlPlane) {
		return 0
	}
	return 1
}

func blobsOf(b *artifact.Bundle, items []artifact.Item) (blobs []relay.Blob) {
	var images []artifact.Image
	for _, item := range items {
		if image, err := b.Image(item); err == nil {
			images = append(images, image)
		} else if file, err := b.File(item); err == nil && item.Kind == artifact.KindProgram {
			blobs = append(blobs, relay.Blob{SHA256: file.SHA256, Size: file.Size, Open: file.Open})
		}
	}
	_, layers := relay.Layers(b, images...)
	return append(blobs, layers...)
}

// registryPrograms returns those that a bundle has whole, of any version, by architecture.
func registryPrograms(ctx context.Context, b *artifact.Bundle) map[string]relay.Blob {
	programs := map[string]relay.Blob{}
	for _, e := range b.Contents() {
		if items := []artifact.Item{e.Item}; e.Kind == artifact.KindProgram && e.Name == "registry" && b.Verify(ctx, items) == nil {
			programs[e.Arch] = blobsOf(b, items)[0]
		}
	}
	return programs
}

// relayer is a [Supplier] that can download the registry.
type relayer interface {
	GetRegistry(ctx context.Context, v artifact.Versions, arch string) error
}

// getRegistry comes before the rest is fetched. A run can do without it.
func (s *Stock) getRegistry(ctx context.Context, rt *runtime.Runtime) {
	receivers := slices.DeleteFunc(rt.Hosts(), func(h *runtime.Host) bool { return len(s.sent(h)) == 0 })
	online, downloads := s.supplier.(relayer)
	if !downloads || len(receivers) < 2 || !MayRelay(s.want.Distribution, len(receivers)) {
		return
	}
	if err := online.GetRegistry(ctx, s.want.Versions, receivers[0].Facts.Arch); err != nil {
		report.Debugf(ctx, "the registry for a relay: %v", err)
	}
}

// sent lists what h lacks, but for the images that it pulls from the file's registry.
func (s *Stock) sent(h *runtime.Host) []artifact.Item {
	if s.want.Pulls() {
		return s.Lacks(h, artifact.KindProgram)
	}
	return s.lacking.Get(h)
}

// Import runs a script that reads an archive of a bundle's images on its stdin. A nil bundle is the Stock's own.
func (s *Stock) Import(ctx context.Context, h *runtime.Host, b *artifact.Bundle, reader remote.Command, images ...artifact.Image) error {
	if err := s.relay.Import(ctx, h, cmp.Or(b, s.bundle), reader, images...); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	archive, size := artifact.Archive(images...)
	defer archive.Close()
	reader.Stdin = report.Transfer(ctx, archive, size)
	_, err := h.Run(ctx, reader)
	return err
}

// Close ends the relay, if there is one.
func (s *Stock) Close() { s.relay.Close() }
