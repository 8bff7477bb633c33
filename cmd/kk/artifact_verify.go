package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/modules/supply/download"
	"github.com/kubekeel/kubekeel/modules/supply/export"
	"github.com/kubekeel/kubekeel/runtime/artifact"
)

func init() { register("artifact", artifactVerifyCommand) }

func artifactVerifyCommand(a *app) *cobra.Command {
	var from artifactFlags
	var wish wishFlags
	cmd := &cobra.Command{
		Use:   "verify -a FILE [-f CLUSTER]",
		Short: "Check that an artifact is sound, and holds all that a cluster needs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b, err := from.open()
			if err != nil {
				return err
			}
			defer b.Close()
			if err := a.verify(cmd.Context(), b, &wish); err != nil {
				return err
			}
			result := struct {
				Items    int  `json:"items"`
				Signed   bool `json:"signatureChecked"`
				Complete bool `json:"needsChecked"`
			}{len(b.Contents()), len(from.keys) > 0, wish.Cluster != nil || wish.Manifest != nil}
			if a.json {
				return a.printJSON(result)
			}
			fmt.Fprintf(a.stdout, "All %d items are sound.\n", result.Items)
			if result.Signed {
				fmt.Fprintln(a.stdout, "The signature is good.")
			}
			if result.Complete {
				fmt.Fprintln(a.stdout, "Nothing that the file needs is missing.")
			}
			return nil
		},
	}
	from.add(cmd)
	wish.add(cmd)
	return cmd
}

func (a *app) verify(ctx context.Context, b *artifact.Bundle, wish *wishFlags) error {
	if wish.cluster == "" && wish.manifest == "" {
		return b.VerifyAll(ctx)
	}
	warn := warnOnce(download.LinesTo(a.stderr))
	if _, err := wish.load(warn); err != nil {
		return err
	}
	wish.Versions = b.Versions
	onlyARM := !slices.ContainsFunc(b.Contents(), func(e artifact.Entry) bool { return e.Arch == "amd64" })
	if len(wish.Arches) == 0 && wish.Manifest == nil && onlyARM {
		wish.Arches = []string{"arm64"}
		warn("hosts without an arch in the file are taken for arm64, as the artifact is; if they are not, give --arch")
	}
	plan, err := wish.Plan(warn)
	if err != nil {
		return err
	}
	return export.Check(ctx, b, plan, warn)
}
