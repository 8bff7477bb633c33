package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/runtime/artifact"
	"github.com/kubekeel/kubekeel/runtime/config"
)

// bundleFlags say where programs and images come from.
type bundleFlags struct {
	paths []string
}

func (b *bundleFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&b.paths, "artifact", "a", nil, "the offline bundle, a `file`; with it, nothing is downloaded")
	_ = cmd.MarkFlagFilename("artifact", "tar")
}

// open returns the supplier, and a function that closes it.
func (b *bundleFlags) open(_ *app, _ *config.Cluster) (cluster.Supplier, func(), error) {
	if len(b.paths) == 0 {
		return nil, nil, errors.New("no artifact was given\n  Give one with -a FILE.")
	}
	bundle, err := artifact.Open(b.paths...)
	if err != nil {
		return nil, nil, err
	}
	return cluster.Offline{Bundle: bundle}, func() { _ = bundle.Close() }, nil
}
