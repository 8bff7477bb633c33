package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/plan"
	"github.com/kubekeel/kubekeel/modules/supply"
	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// bundleFlags say where programs and images come from.
type bundleFlags struct {
	artifactFlags
	download downloadFlags
}

func (b *bundleFlags) add(cmd *cobra.Command) {
	b.artifactFlags.add(cmd)
	cmd.Flags().Lookup("artifact").Usage += ". With it, nothing is downloaded"
	b.download.add(cmd)
}

// open returns the supplier, and a function that closes it.
func (b *bundleFlags) open(a *app, c *config.Cluster) (supply.Supplier, func(), error) {
	if len(b.paths) > 0 {
		bundle, err := b.artifactFlags.open()
		if err != nil {
			return nil, nil, err
		}
		return supply.Offline{Bundle: bundle}, func() { _ = bundle.Close() }, nil
	}
	if len(b.keys) > 0 {
		return nil, nil, errors.New("--verify-key checks an artifact, and none was given\n  Give one with -a FILE.")
	}
	exporter, err := b.download.exporter(a, c.Registry, nil, warnOnce(download.LinesTo(a.stderr)))
	if err != nil {
		return nil, nil, err
	}
	online, err := export.NewOnline(a.store(), c, exporter)
	if err != nil {
		return nil, nil, err
	}
	return online, func() { _ = online.Close() }, nil
}

// addSupplyFlags adds KubeKey's flags for a command that installs nodes.
func addSupplyFlags(cmd *cobra.Command, o *plan.Options) {
	cmd.Flags().BoolVar(&o.WithPackages, "with-packages", false, "install the OS packages that a node requires and lacks")
	cmd.Flags().BoolVar(&o.SkipPull, "skip-pull-images", false, "leave it to the kubelet to pull Kubernetes' own images from privateRegistry")
	cmd.Flags().BoolVar(&o.SkipPush, "skip-push-images", false, "do not push images to privateRegistry")
}
