package export

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// wanted is how an image is to be bundled.
type wanted struct {
	arches       []string
	extra, addon bool
	// guessed says that the name only looked like an image's.
	guessed bool
}

func (x *export) neededImages() map[string]wanted {
	images := map[string]wanted{}
	for _, item := range x.Items {
		if item.Kind == artifact.KindImage {
			images[item.Name] = wanted{arches: append(images[item.Name].arches, item.Arch)}
		}
	}
	return images
}

func (x *export) imageJobs(images map[string]wanted) []job {
	var jobs []job
	for _, name := range slices.Sorted(maps.Keys(images)) {
		jobs = append(jobs, job{"image " + name, func(ctx context.Context) error {
			err := x.addImage(ctx, name, images[name])
			if err != nil && images[name].guessed && isNoImage(err) {
				cause, _, _ := strings.Cut(err.Error(), "\n")
				x.Warn(fmt.Sprintf("leaving out %s, which an add-on mentions and may not run: %s", name, cause))
				return nil
			}
			return err
		}})
	}
	return jobs
}

var errPlatform = errors.New("it is not made for")

// isNoImage tells a bad guess from a bad day on the network.
func isNoImage(err error) bool {
	fault := download.FaultOf(err)
	return fault == download.FaultAbsent || fault == download.FaultLogin || fault == download.FaultDNS || errors.Is(err, errPlatform)
}

// pull is one image on its way into the artifact.
type pull struct {
	*export
	// name is where the image comes from.
	name client.Name
	repo *client.Repository
	// pinned says that pods will ask for it by digest.
	pinned bool
}

// addImage resolves the name once, so that all architectures are of one release.
func (x *export) addImage(ctx context.Context, image string, w wanted) (err error) {
	p := pull{export: x, name: client.ParseName(cmp.Or(x.Sources[image], image)), pinned: strings.Contains(image, "@")}
	if p.repo, err = x.Registries.Open(ctx, x.Mirrors.repository(p.name.Repository)); err != nil {
		return err
	}
	top, err := p.repo.Manifest(ctx, p.name.Reference())
	if err != nil {
		return err
	}
	for _, arch := range w.arches {
		spec, err := p.platform(ctx, top, arch)
		if err != nil {
			return err
		}
		spec.Name, spec.Arch, spec.Extra, spec.Addon = image, arch, w.extra, w.addon
		x.builder.AddImage(spec)
	}
	return nil
}

func (p pull) platform(ctx context.Context, top *remote.Descriptor, arch string) (spec artifact.ImageSpec, err error) {
	manifest := top
	if top.MediaType.IsIndex() {
		if manifest, err = p.choose(ctx, top, arch); err != nil {
			return spec, err
		}
	}
	if err := p.checkPlatform(ctx, manifest, arch); err != nil {
		return spec, err
	}
	blobs, err := p.store(ctx, manifest)
	if err != nil {
		return spec, err
	}
	if manifest == top || !p.pinned {
		return artifact.ImageSpec{MediaType: string(manifest.MediaType), Target: blobs[0], Blobs: blobs[1:]}, nil
	}

	// The digest is the index's, so that must come along, byte for byte.
	spec = artifact.ImageSpec{MediaType: string(top.MediaType), Blobs: blobs}
	if spec.Target, err = p.builder.AddBlob(bytes.NewReader(top.Manifest)); err != nil || !p.Pushable {
		return spec, err
	}
	all, err := p.store(ctx, top)
	spec.Others = slices.DeleteFunc(all, func(b artifact.Blob) bool { return b == spec.Target || slices.Contains(blobs, b) })
	return spec, err
}

// choose returns an index's manifest for the baseline variant of an architecture.
func (p pull) choose(ctx context.Context, index *remote.Descriptor, arch string) (*remote.Descriptor, error) {
	manifests, _, err := client.Children(index.Manifest)
	if err != nil {
		return nil, err
	}
	var platforms []string
	for _, m := range manifests {
		switch at := m.Platform; {
		case at == nil, at.OS == "unknown":
		case at.OS == "linux" && at.Architecture == arch && slices.Contains([]string{"", "v1", "v8"}, at.Variant):
			return p.repo.Manifest(ctx, m.Digest.String())
		default:
			platforms = append(platforms, at.String())
		}
	}
	return nil, wrongPlatform(arch, platforms...)
}

// checkPlatform asks the image's own config, since an index can mislabel it.
func (p pull) checkPlatform(ctx context.Context, manifest *remote.Descriptor, arch string) error {
	_, blobs, err := client.Children(manifest.Manifest)
	if err != nil || !manifest.MediaType.IsImage() || len(blobs) == 0 {
		return errors.Join(fmt.Errorf("it is a %s, which containerd cannot run", manifest.MediaType), err)
	}
	file, err := p.fetchBlob(ctx, p.repo, p.repo.Blob(blobs[0].Digest.Hex))
	if err != nil {
		return err
	}
	text, err := os.ReadFile(file.Path)
	if err != nil {
		return err
	}
	var is v1.Platform
	if err := json.Unmarshal(text, &is); err != nil {
		return fmt.Errorf("its config is unreadable: %w", err)
	}
	if is.OS != "linux" || is.Architecture != arch {
		return wrongPlatform(arch, is.String())
	}
	return nil
}

func wrongPlatform(arch string, has ...string) error {
	return fmt.Errorf("%w linux/%s, only for %s\n  Choose an image that is, or leave the architecture out.", errPlatform, arch, strings.Join(has, ", "))
}

// store adds a manifest or index and all below it, and lists them, itself first.
func (p pull) store(ctx context.Context, manifest *remote.Descriptor) ([]artifact.Blob, error) {
	manifests, blobs, err := client.Children(manifest.Manifest)
	if err != nil {
		return nil, err
	}
	own, err := p.builder.AddBlob(bytes.NewReader(manifest.Manifest))
	if err != nil {
		return nil, err
	}
	all := []artifact.Blob{own}
	var g errgroup.Group
	for i, blob := range blobs {
		all = append(all, client.BlobOf(blob))
		g.Go(func() error {
			return p.storeBlob(ctx, blob, fmt.Sprintf("%s:%.19s, layer %d of %d", path.Base(p.name.Repository), p.name.Reference(), i, len(blobs)-1))
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	for _, m := range manifests {
		child, err := p.repo.Manifest(ctx, m.Digest.String())
		if err != nil {
			return nil, err
		}
		below, err := p.store(ctx, child)
		if err != nil {
			return nil, err
		}
		all = append(all, below...)
	}
	return all, nil
}

func (p pull) storeBlob(ctx context.Context, blob v1.Descriptor, label string) error {
	if p.builder.Has(client.BlobOf(blob)) {
		return nil
	}
	request := p.repo.Blob(blob.Digest.Hex)
	if !blob.MediaType.IsConfig() {
		request.Name = label
	}
	file, err := p.fetchBlob(ctx, p.repo, request)
	if err != nil {
		return err
	}
	f, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = p.builder.AddBlob(f)
	return err
}
