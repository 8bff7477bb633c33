package images

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/report"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/registry/client"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// loadedLabel is on each image that a user has loaded. It lists, with + between them, the roles whose later nodes get it too.
const loadedLabel = "kubekeel.io/loaded"

// Audience is the value of that label.
type Audience string

// AudienceOf takes a selection of roles and hosts. A host's name means nothing to a later node.
func AudienceOf(selection string) Audience {
	return Audience(strings.ReplaceAll(strings.ReplaceAll(selection, " ", ""), ",", "+"))
}

func (a Audience) includes(h *runtime.Host) bool {
	return slices.ContainsFunc(strings.Split(string(a), "+"), func(word string) bool { return word == "all" || word == h.Name || h.Has(word) })
}

// with keeps those for whom an image was loaded before.
func (a Audience) with(other Audience) Audience {
	words := strings.FieldsFunc(string(a+"+"+other), func(r rune) bool { return r == '+' })
	return Audience(strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), "+"))
}

// held is an image on a node.
type held struct {
	digest   string
	audience Audience
	isPinned bool
}

// holdings are a node's images by name, and its blobs by digest.
type holdings struct {
	images map[string]held
	blobs  map[string]bool
}

var holdingsScript, loadScript = containerd.Images + sh.Read(scripts, "holdings"), containerd.Images + sh.Read(scripts, "load")

func (im Images) holdings(ctx context.Context, h *runtime.Host) (holdings, error) {
	var out strings.Builder
	if _, err := h.Run(ctx, remote.Command{Script: holdingsScript, Args: []string{im.want.Socket()}, Stdout: &out}); err != nil {
		return holdings{}, err
	}
	has := holdings{map[string]held{}, map[string]bool{}}
	for line := range strings.Lines(out.String()) {
		switch columns := strings.Fields(line); {
		case len(columns) == 1:
			has.blobs[columns[0]] = true
		// containerd gives an image's ID the same labels.
		case len(columns) > 3 && !strings.HasPrefix(columns[0], "sha256:"):
			image := held{digest: columns[2]}
			for label := range strings.SplitSeq(columns[len(columns)-1], ",") {
				if value, ok := strings.CutPrefix(label, loadedLabel+"="); ok {
					image.audience = Audience(value)
				}
				image.isPinned = image.isPinned || label == cluster.PinLabel+"=pinned"
			}
			has.images[columns[0]] = image
		}
	}
	return has, nil
}

// loading reads an archive of one image on its stdin.
func (im Images) loading(a Audience, name string) remote.Command {
	return remote.Command{Script: loadScript, Args: []string{im.want.Socket(), loadedLabel + "=" + string(a), cluster.PinLabel + "=pinned", name}}
}

// Verify refuses a bundle that is damaged, or has nothing for one of the nodes.
func (im Images) Verify(b *artifact.Bundle, hosts task.Selector) pipeline.Module {
	verify := func(ctx context.Context, rt *runtime.Runtime) (action.Plan, error) {
		nodes, err := hosts(ctx, rt)
		if err == nil && len(nodes) == 0 {
			err = refusal.Input("Name nodes, or their roles.", "--hosts selects no node of the cluster")
		}
		if err != nil {
			return action.Plan{}, err
		}
		var items []artifact.Item
		for _, h := range nodes {
			extras := b.Extras(h.Facts.Arch)
			if h.Conn() != nil && len(extras) == 0 {
				return action.Plan{}, refusal.Input("Export them with --images-only and --arch "+h.Facts.Arch+".", "the file has no image for workloads that %s can run", h.Name)
			}
			items = append(items, slices.DeleteFunc(extras, func(i artifact.Item) bool { return slices.Contains(items, i) })...)
		}
		if err := b.Verify(ctx, items); err != nil {
			return action.Plan{}, err
		}
		im.stock.Distribute(ctx, b, nodes, func(h *runtime.Host) []artifact.Item { return b.Extras(h.Facts.Arch) })
		return action.Plan{}, nil
	}
	return pipeline.Module{Name: "artifact", Required: true, Tasks: []task.Task{task.LocalTask{Name: "verify", Desc: "Verify what will be sent", Timeout: cluster.TransferTimeout, Plan: verify}}}
}

// Load puts a bundle's images for workloads on nodes, and pins them. It sends only the layers that a node lacks.
func (im Images) Load(b *artifact.Bundle, hosts task.Selector, a Audience) pipeline.Module {
	load := func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
		has, err := im.holdings(ctx, h)
		if err != nil {
			return action.Plan{}, err
		}
		var plans []action.Plan
		for _, item := range b.Extras(h.Facts.Arch) {
			image, err := b.Image(item)
			if err != nil {
				return action.Plan{}, action.Permanent(err)
			}
			old := has.images[image.Name]
			audience := a.with(old.audience)
			if old.digest == image.Digest && old.isPinned && old.audience == audience {
				continue
			}
			image = image.Without(func(blob artifact.Blob) bool { return has.blobs[blob.Digest] })
			for _, blob := range image.Spec().Blobs {
				has.blobs[blob.Digest] = true
			}
			_, size := artifact.Archive(image)
			plans = append(plans, action.Change(fmt.Sprintf("import %s, sending %s\n", image.Name, download.Size(size)), func(ctx context.Context) error {
				return im.stock.Import(ctx, h, b, im.loading(audience, image.Name), image)
			}))
		}
		return roll.InOrder(plans...), nil
	}
	return pipeline.Module{Name: "images", Tasks: []task.Task{
		task.RemoteTask{Name: "load", Desc: "Load images", Hosts: hosts, Action: action.Func(load), Attempts: 2, Timeout: cluster.TransferTimeout},
	}}
}

// Release unpins images that were loaded, so that a kubelet may collect them and no later node gets them.
func (im Images) Release(hosts task.Selector, given []string) pipeline.Module {
	var known task.PerHost[holdings]
	names := make([]string, len(given))
	for i, name := range given {
		names[i] = artifact.NameOnNode(client.ParseName(name).String())
	}
	release := func(_ context.Context, h *runtime.Host) (action.Plan, error) {
		var plans []action.Plan
		for _, name := range names {
			if known.Get(h).images[name].audience != "" {
				plans = append(plans, action.Change("unpin "+name+"\n", func(ctx context.Context) error {
					_, err := h.Run(ctx, remote.Command{Script: unpinScript, Args: []string{im.want.Socket(), cluster.PinLabel, name, loadedLabel + "="}})
					return err
				}))
			}
		}
		return roll.InOrder(plans...), nil
	}
	return pipeline.Module{Name: "images", Tasks: []task.Task{
		task.RemoteTask{Name: "list", Desc: "List the images", Hosts: hosts, Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
			has, err := im.holdings(ctx, h)
			known.Set(h, has)
			return err
		})},
		cluster.Decide("known", "Check the names", func(ctx context.Context, rt *runtime.Runtime) error {
			for _, name := range names {
				if !slices.ContainsFunc(rt.Hosts(), func(h *runtime.Host) bool { return known.Get(h).images[name].audience != "" }) {
					report.Warnf(ctx, "none of these nodes has %s as an image that kk has loaded", name)
				}
			}
			return nil
		}),
		task.RemoteTask{Name: "unpin", Desc: "Unpin images", Hosts: hosts, Action: action.Func(release)},
	}}
}
