// Package packages installs the OS packages that a host lacks: from the
// artifact, without touching the host's repository settings, or else from the
// host's own repositories.
package packages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/core/task"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/refusal"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/runtime"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

// Check refuses, before any change, a host that lacks a package which the
// artifact cannot give it.
func Check(want plan.Cluster, stock *supply.Stock) pipeline.Module {
	var found task.PerHost[work]
	return pipeline.Module{
		Name:     "packages-check",
		Required: true,
		Tasks: []task.Task{
			task.RemoteTask{Name: "list", Desc: "List the packages that the hosts lack", Hosts: hosts(want), Action: action.Look(func(ctx context.Context, h *runtime.Host) error {
				w, err := look(ctx, want, stock, h)
				found.Set(h, w)
				return err
			})},
			cluster.Decide("verify", "Verify the packages", func(ctx context.Context, rt *runtime.Runtime) error {
				return verify(ctx, stock, rt, &found)
			}),
		},
	}
}

// Install installs the file's system.debs or system.rpms and, with
// --with-packages, what a node requires. It follows [Check].
func Install(want plan.Cluster, stock *supply.Stock) pipeline.Module {
	return pipeline.Module{
		Name: "packages",
		Tasks: []task.Task{
			task.RemoteTask{
				Name: "install", Desc: "Install OS packages", Hosts: hosts(want), Exclusive: "packages", Timeout: cluster.TransferTimeout,
				Action: action.Func(func(ctx context.Context, h *runtime.Host) (action.Plan, error) {
					w, err := look(ctx, want, stock, h)
					return w.plan(stock, h), err
				}),
			},
		},
	}
}

func hosts(want plan.Cluster) task.Selector {
	wanted := want.WithPackages || len(want.System.Debs)+len(want.System.RPMs) > 0
	return task.Selector(task.AllHosts).Where(func(h *runtime.Host) bool { return wanted && want.Answers(h) })
}

// work is what one host lacks.
type work struct {
	manager manager
	names   []string
	// files are the artifact's for this host. With none, its repositories serve.
	files []artifact.Item
}

func look(ctx context.Context, want plan.Cluster, stock *supply.Stock, h *runtime.Host) (w work, err error) {
	w.manager = managerOf(h.Facts)
	if listed := w.manager.pick(want.System.Debs, want.System.RPMs); len(listed) > 0 {
		if w.names, err = w.manager.Missing(ctx, h, listed); err != nil {
			return work{}, err
		}
	}
	if want.WithPackages {
		unmet, err := Unmet(ctx, h, Requirements(want, h))
		if err != nil {
			return work{}, err
		}
		for _, r := range unmet {
			w.names = append(w.names, r.Package(h.Facts))
		}
	}
	if w.names = slices.Compact(slices.Sorted(slices.Values(w.names))); len(w.names) == 0 {
		return work{}, nil
	}

	if b := stock.AtHand(); b != nil {
		w.files = filesFor(b.Contents(), h.Facts, w.manager.extension())
	}
	unheld := strings.Join(w.manager.unheld(w.files, w.names), ", ")
	if unheld == "" {
		return w, nil
	}
	if stock.IsOffline() {
		return work{}, refusal.Input("Add them under operatingSystems in a Manifest and export again, or run kk init os without -a to use the host's repositories.",
			"it lacks %s, and the artifact has no such packages for %s %s (%s)", unheld, h.Facts.OS, h.Facts.OSVersion, h.Facts.Arch)
	}
	w.files = nil
	return w, nil
}

// filesFor returns the set that fits a host best. One for "9" serves 9.4, and
// one for rhel serves those that are like it.
func filesFor(contents []artifact.Entry, host runtime.Facts, extension string) []artifact.Item {
	major, _, _ := strings.Cut(host.OSVersion, ".")
	for _, id := range append([]string{host.OS}, host.OSLike...) {
		for _, version := range []string{host.OSVersion, major} {
			var files []artifact.Item
			for _, e := range contents {
				if e.Kind == artifact.KindPackage && e.Version == version && e.Arch == host.Arch &&
					strings.HasPrefix(e.Name, id+"/") && strings.HasSuffix(e.Name, extension) {
					files = append(files, e.Item)
				}
			}
			if files != nil {
				return files
			}
		}
	}
	return nil
}

func verify(ctx context.Context, stock *supply.Stock, rt *runtime.Runtime, found *task.PerHost[work]) error {
	var files []artifact.Item
	for _, h := range rt.Hosts() {
		files = append(files, found.Get(h).files...)
	}
	if files == nil {
		return nil
	}
	return stock.AtHand().Verify(ctx, files)
}

func (w work) plan(stock *supply.Stock, h *runtime.Host) action.Plan {
	switch list := strings.Join(w.names, " "); {
	case list == "":
		return action.Plan{}
	case w.files == nil:
		return action.Change(fmt.Sprintf("install %s from the host's repositories\n", list), func(ctx context.Context) error {
			return w.manager.Install(ctx, h, w.names)
		})
	default:
		return action.Change(fmt.Sprintf("install %s from the artifact\n", list), func(ctx context.Context) error {
			return w.fromArtifact(ctx, h, stock.AtHand())
		})
	}
}
