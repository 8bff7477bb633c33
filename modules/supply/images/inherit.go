package images

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/roll"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/config"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// offer is a loaded image, and a node that has it.
type offer struct {
	held
	from *runtime.Host
}

// offered names an image for one architecture.
type offered struct{ name, arch string }

// PassOn gives each new node the images that were loaded for its roles, from a node that has them.
// It precedes the join, after which the node would not be new to another run.
func (im Images) PassOn(hosts task.Selector) task.Task {
	var mu sync.Mutex
	var offers map[offered]offer
	pass := func(ctx context.Context, h *runtime.Host) (_ action.Plan, err error) {
		mu.Lock()
		if offers == nil {
			offers, err = im.offers(ctx, h.Runtime())
		}
		all := offers
		mu.Unlock()
		var has holdings
		if len(all) > 0 {
			has, _ = im.holdings(ctx, h) // in a dry run it has no containerd yet
		}
		var plans []action.Plan
		for _, o := range slices.SortedFunc(maps.Keys(all), func(a, b offered) int { return strings.Compare(a.name, b.name) }) {
			if image := all[o]; o.arch == h.Facts.Arch && image.audience.includes(h) && has.images[o.name] != image.held {
				plans = append(plans, action.Change("import "+o.name+" from "+image.from.Name+"\n", func(ctx context.Context) error { return im.copy(ctx, h, o.name, image) }))
			}
		}
		return roll.InOrder(plans...), err
	}
	joining := hosts.Where(func(h *runtime.Host) bool { return im.want.IsNew(h) && im.want.Live != nil })
	return task.RemoteTask{Name: "loaded", Desc: "Copy the loaded images from another node", Hosts: joining, Action: action.Func(pass), Attempts: 2, Timeout: cluster.TransferTimeout}
}

func (im Images) offers(ctx context.Context, rt *runtime.Runtime) (map[offered]offer, error) {
	nodes := slices.DeleteFunc(rt.Role(config.RoleKubernetes), func(h *runtime.Host) bool { return !im.want.InService(h) })
	var known task.PerHost[holdings]
	err := cluster.OnEach(ctx, nodes, func(ctx context.Context, h *runtime.Host) error {
		// An adopted node may have no ctr, and then nothing was loaded there.
		has, _ := im.holdings(ctx, h)
		known.Set(h, has)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	all := map[offered]offer{}
	for _, h := range slices.Backward(nodes) {
		for name, image := range known.Get(h).images {
			if image.audience != "" {
				all[offered{name, h.Facts.Arch}] = offer{image, h}
			}
		}
	}
	return all, nil
}

// copy streams an image through the workstation, since the nodes have no login to each other.
func (im Images) copy(ctx context.Context, to *runtime.Host, name string, o offer) error {
	r, w := io.Pipe()
	var g errgroup.Group
	g.Go(func() error {
		_, err := o.from.Run(ctx, remote.Command{Script: containerd.Images + `images export - "$2"`, Args: []string{im.want.Socket(), name}, Stdout: w})
		w.CloseWithError(err)
		return err
	})
	g.Go(func() error {
		defer r.Close()
		load := im.loading(o.audience, name)
		load.Stdin = r
		_, err := to.Run(ctx, load)
		if err == nil {
			// ctr need not read the archive's padding.
			_, err = io.Copy(io.Discard, r)
		}
		return err
	})
	return g.Wait()
}
