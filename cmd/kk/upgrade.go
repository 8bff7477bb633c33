package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubekeel/kubekeel/core/pipeline"
	"github.com/kubekeel/kubekeel/modules/cluster"
	"github.com/kubekeel/kubekeel/modules/pipelines"
	"github.com/kubekeel/kubekeel/modules/upgrade"
)

func init() { register("", upgradeCommand) }

func upgradeCommand(a *app) *cobra.Command {
	op := operation{bundle: &bundleFlags{}, question: "Upgrade %s?"}
	var o upgrade.Options
	var hop *upgrade.Hop
	step := func(s *cluster.State) (pipeline.Pipeline, error) {
		if o.Batch < 1 {
			return pipeline.Pipeline{}, errors.New("--batch must be at least 1")
		}
		hop = upgrade.New(s, o)
		return pipelines.Upgrade(s, hop), nil
	}
	op.next = func() stage {
		if hop.Last() {
			return nil
		}
		return step
	}
	cmd := &cobra.Command{
		Use:   "upgrade -f FILE [-a ARTIFACT]",
		Short: "Upgrade Kubernetes, and what kk installed with it",
		Long: "Upgrade to the file's Kubernetes release or, if it names none, to the artifact's newest.\n" +
			"Each minor on the way is one hop, which begins with a backup in the work directory.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return op.run(cmd.Context(), a, step) },
	}
	op.add(cmd)
	op.file.addVersion(cmd)
	addSupplyFlags(cmd, &op.options)
	addDrainFlags(cmd, &o.Drain)
	cmd.Flags().IntVar(&o.Batch, "batch", 1, "how many workers are drained at once")
	cmd.Flags().BoolVar(&o.UpgradeEtcd, "with-etcd", true, "upgrade etcd too")
	return cmd
}
