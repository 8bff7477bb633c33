// Package images imports images straight into containerd, so that no registry
// is needed, or has the nodes pull them from the private registry.
package images

import (
	"context"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/internal/sh"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/host/containerd"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/progress"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/remote"
)

// Images are those that the nodes lack.
type Images struct {
	want     plan.Cluster
	now      *progress.Hosts
	stock    *supply.Stock
	runtimes containerd.Runtime
}

// New returns the Images of a run.
func New(want plan.Cluster, now *progress.Hosts, stock *supply.Stock, runtimes containerd.Runtime) Images {
	return Images{want, now, stock, runtimes}
}

// Core imports the images that kubeadm needs.
func (im Images) Core(g cluster.Group) pipeline.Module {
	m := im.module("images"+g.Suffix, g.Hosts, func(i artifact.Item) bool { return i.Part == artifact.Node })
	m.Tasks = append(m.Tasks, im.runtimes.Sandbox(g.Hosts), im.PassOn(g.Hosts))
	return m
}

// Rest imports the images of what runs on top, which can wait until kubeadm has begun.
func (im Images) Rest() pipeline.Module {
	m := im.module("images-addons", cluster.Nodes, func(i artifact.Item) bool { return i.Part != artifact.Node })
	m.Tasks = append(m.Tasks, im.stock.KeepSources())
	return m
}

func (im Images) module(name string, hosts task.Selector, keep func(artifact.Item) bool) pipeline.Module {
	return pipeline.Module{
		Name: name,
		Tasks: []task.Task{
			task.RemoteTask{
				Name: "import", Desc: "Import images", Hosts: hosts, Attempts: 2, Timeout: cluster.TransferTimeout,
				Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
					items := slices.DeleteFunc(im.stock.Lacks(h, artifact.KindImage), func(i artifact.Item) bool { return !keep(i) })
					if im.want.Pulls() {
						return im.planPull(ctx, h, items)
					}
					return im.planImport(h, items)
				}),
			},
		},
	}
}

var importScript = containerd.Images + sh.Read(scripts, "import")

func (im Images) planImport(h *runtime.Host, items []artifact.Item) (action.Plan, error) {
	if len(items) == 0 {
		return action.Plan{}, nil
	}
	images, names := make([]artifact.Image, len(items)), make([]string, len(items))
	for i, item := range items {
		image, err := im.stock.Image(item)
		if err != nil {
			return action.Plan{}, action.Permanent(err)
		}
		images[i], names[i] = image, image.Name
	}
	return action.Change("import "+strings.Join(names, "\nimport ")+"\n", func(ctx context.Context) error {
		return im.stock.Import(ctx, h, nil, remote.Command{Script: importScript, Args: append([]string{im.want.Socket(), cluster.PinLabel}, names...)}, images...)
	}), nil
}
